#include "preload/core/descriptors.h"

#include "preload/core/sys.h"
#include "preload/core/text.h"

#include <dirent.h>

bool descriptors_each(void (*visit)(int, void *), void *context)
{
    static _Alignas(struct dirent64) char listing[SMALL_PAGE];
    int directory = sys_open("/proc/self/fd", O_RDONLY | O_DIRECTORY);
    long length = 0;
    while ((length = SYS(SYS_getdents64, directory, listing, sizeof listing)) > 0) {
        for (long at = 0; at < length;) {
            const struct dirent64 *entry = (const struct dirent64 *)(listing + at);
            int fd = (int)text_number_after(entry->d_name, "");
            if (fd >= 0 && fd != directory)
                visit(fd, context);
            at += entry->d_reclen;
        }
    }
    SYS(SYS_close, directory);
    return !length;
}
