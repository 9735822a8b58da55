#include "analyzer/cli/help.h"

// clang-format off
const char HELP_MAIN[] =
    "leaktrace says who holds a PyTorch program's leaked memory, and which line to change.\n"
    "\n"
    "Usage: leaktrace COMMAND [OPTIONS]\n"
    "\n"
    "  run       trace a command, then print its report\n"
    "  report    print the report of a trace, as text, JSON or HTML\n"
    "  gate      for CI: exit 1 if memory grows, 0 if not, 2 if that cannot be told\n"
    "  why       list the largest holders in a snapshot, leaking or not\n"
    "  snapshot  ask a running program for a fresh snapshot\n"
    "  doctor    check that tracing works in a Python environment\n"
    "  libpath   print the path of libleaktrace.so, for LD_PRELOAD\n"
    "  kernel    install a traced Jupyter kernel\n"
    "\n"
    "Examples:\n"
    "  leaktrace run -- python train.py\n"
    "  leaktrace run -o trace -- torchrun --nproc-per-node 8 train.py\n"
    "  leaktrace report trace --format html -o report.html\n"
    "  leaktrace gate -- python train.py --steps 50\n"
    "  leaktrace why trace --shape 64,3,224,224\n"
    "\n"
    "`leaktrace COMMAND --help` lists a command's options. `leaktrace --version` prints the version.\n";

const char HELP_RUN[] =
    "Usage: leaktrace run [OPTIONS] -- COMMAND...\n"
    "\n"
    "Traces COMMAND and every process that it starts, prints the report on standard error, and exits as\n"
    "COMMAND did. Signals are passed on.\n"
    "\n"
    "  -o, --output DIR    where the trace goes (default: $LEAKTRACE_OUTPUT, or a new leaktrace-TIME-PID)\n"
    "  --all               show every finding in full\n"
    "  --warmup N          leave out the first N steps\n"
    "  --color WHEN        auto (on a terminal, unless NO_COLOR is set), always or never\n"
    "\n"
    "Examples:\n"
    "  leaktrace run -- python train.py\n"
    "  leaktrace run -o trace -- torchrun --nproc-per-node 8 train.py\n";

const char HELP_REPORT[] =
    "Usage: leaktrace report DIR [OPTIONS]\n"
    "\n"
    "Prints the report of the latest run in DIR, which may still be going on. Exits 0 if it wrote a report,\n"
    "and 2 if it could not.\n"
    "\n"
    "  --format FORMAT     text (default), json or html\n"
    "  -o, --output FILE   write to FILE, which is replaced only by a whole report\n"
    "  --all               show every finding in full\n"
    "  --warmup N          leave out the first N steps\n"
    "  --pid PID           only the processes with this pid\n"
    "  --since T           only what happened after Unix time T, in seconds with a fraction\n"
    "  --until T           only what happened before Unix time T\n"
    "  --color WHEN        auto (on a terminal, unless NO_COLOR is set), always or never\n"
    "\n"
    "Examples:\n"
    "  leaktrace report trace\n"
    "  leaktrace report trace --format html -o report.html\n"
    "  leaktrace report trace --format json | jq '.leaks[0].culprit'\n";

const char HELP_GATE[] =
    "Usage: leaktrace gate [OPTIONS] DIR\n"
    "       leaktrace gate [OPTIONS] -- COMMAND...\n"
    "\n"
    "Exits 1 if some process grows, 2 if that cannot be told (no trace, too few steps, lost events, a\n"
    "command that failed), and 0 otherwise. By default it fails on growth above 16 KiB a step, and on any\n"
    "growth that is held by a hook, a ctx, a saved tensor, the graph or an uncollectable cycle.\n"
    "\n"
    "  --max-growth SIZE   let size alone decide: 64KiB is a step, 1MiB/min is by time\n"
    "  --baseline FILE     fail only on leaks that are new or faster than in this JSON report\n"
    "  --suppress FILE     accept the leaks that this file lists\n"
    "  --format FORMAT     text (default), json, junit, markdown, or github for annotations\n"
    "  -o, --output FILE   write that format to FILE; the text is still printed\n"
    "  --json FILE         also write the result as JSON\n"
    "  --junit FILE        also write JUnit XML\n"
    "  --markdown FILE     also write a Markdown summary\n"
    "  --trace DIR         where COMMAND's trace goes\n"
    "  --warmup N          leave out the first N steps\n"
    "  --pid PID           only the processes with this pid\n"
    "  --since T           only what happened after Unix time T, in seconds with a fraction\n"
    "  --until T           only what happened before Unix time T\n"
    "  --color WHEN        auto (on a terminal, unless NO_COLOR is set), always or never\n"
    "\n"
    "A suppression file has the line `version 1`, then lines such as:\n"
    "  id    7f3a91c2         # the reason why it is accepted\n"
    "  site  vendor/*.py      # ...where it is allocated, or its culprit\n"
    "  path  _forward_hooks   # ...a name or an object on its path\n"
    "\n"
    "Examples:\n"
    "  leaktrace gate -- python train.py --steps 50\n"
    "  leaktrace gate trace --max-growth 64KiB --junit leaks.xml\n"
    "  leaktrace report trace --format json -o baseline.json\n"
    "  leaktrace gate --baseline baseline.json --format github -- python train.py\n";

const char HELP_WHY[] =
    "Usage: leaktrace why DIR [OPTIONS]\n"
    "\n"
    "Lists the largest holders of memory in the latest snapshot, leaking or not. With --site, --shape or\n"
    "--name it shows the path to those that match, and exits 1 if none does.\n"
    "\n"
    "  --site FILE[:LINE]  allocated there\n"
    "  --shape SHAPE       tensors of this shape, such as 64,3,224,224; * is any one size\n"
    "  --name NAME         with this variable, attribute, key or type on the path\n"
    "  --label LABEL       in the snapshot that the program took with this label\n"
    "  --limit N           at most N holders (default: 10)\n"
    "  --all               show the path of each\n"
    "  --pid PID           only the processes with this pid\n"
    "  --format FORMAT     text (default) or json\n"
    "  -o, --output FILE   write to FILE\n"
    "  --color WHEN        auto (on a terminal, unless NO_COLOR is set), always or never\n"
    "\n"
    "Examples:\n"
    "  leaktrace why trace\n"
    "  leaktrace why trace --site model.py:41\n"
    "  leaktrace why trace --shape '*,3,224,224'\n";

const char HELP_SNAPSHOT[] =
    "Usage: leaktrace snapshot DIR [--timeout SECONDS]\n"
    "\n"
    "Asks the running processes that are traced into DIR for a snapshot of who holds what, and waits for\n"
    "them (default: up to 30 seconds). Exits 2 if none takes one.\n"
    "\n"
    "Example:\n"
    "  leaktrace snapshot trace && leaktrace why trace\n";

const char HELP_LIBPATH[] =
    "Usage: leaktrace libpath\n"
    "\n"
    "Prints a path of libleaktrace.so that LD_PRELOAD can take.\n"
    "\n"
    "Example:\n"
    "  LD_PRELOAD=$(leaktrace libpath) LEAKTRACE_OUTPUT=trace python train.py\n";

const char HELP_DOCTOR[] =
    "Usage: leaktrace doctor [--python PYTHON] [--color WHEN]\n"
    "\n"
    "Traces a tiny leak with PYTHON (default: python3), and says what works and how to mend what does not.\n"
    "Exits 0 if all is well, and 1 if not.\n"
    "\n"
    "Example:\n"
    "  leaktrace doctor --python .venv/bin/python\n";

const char HELP_KERNEL[] =
    "Usage: leaktrace kernel [--python PYTHON] [OPTIONS]\n"
    "\n"
    "Installs a traced Jupyter kernel, by running `PYTHON -m leaktrace.kernel OPTIONS` (default: python3).\n"
    "`leaktrace kernel --help` lists the options.\n";
// clang-format on
