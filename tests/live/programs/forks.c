// Forks until its input closes, and exits 1 if a child cannot load a library, or cannot exit.
#include <dlfcn.h>
#include <poll.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/wait.h>
#include <unistd.h>

enum { CHILD_SECONDS = 20 };

int main(void)
{
    puts("ready");
    fflush(stdout);
    while (!poll(&(struct pollfd){STDIN_FILENO, POLLIN, 0}, 1, 1)) {
        int status = 0;
        pid_t child = fork();
        if (!child) {
            alarm(CHILD_SECONDS);
            exit(!dlopen("libm.so.6", RTLD_NOW));
        }
        if (waitpid(child, &status, 0) != child || status)
            return fprintf(stderr, "a child's status is %#x\n", status), 1;
    }
    return 0;
}
