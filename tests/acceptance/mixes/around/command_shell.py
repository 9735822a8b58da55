"""A command interpreter reads its script."""

import cmd
import io


class Shell(cmd.Cmd):
    use_rawinput, job = False, Job()

    def do_step(self, _argument):
        self.job.step()

    def do_quit(self, _argument):
        return True


Shell(stdin=io.StringIO("step\n" * STEPS + "quit\n"), stdout=io.StringIO()).cmdloop()
