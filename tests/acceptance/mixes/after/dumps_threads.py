import sys
import traceback

for _tid, _frame in sys._current_frames().items():
    print(_tid, "".join(traceback.format_stack(_frame))[-80:])
