#include "preload/stacks/unwind_rules.h"

#include "preload/core/lock.h"
#include "preload/core/memory.h"
#include "preload/core/symbols.h"
#include "preload/core/text.h"
#include "preload/core/warn.h"

#include <dlfcn.h>
#include <libunwind.h>
#include <limits.h>
#include <sys/stat.h>

#define LIBRARY "libunwind-" ARCH_NAME ".so.8"

// libunwind steps through one imaginary frame. Its registers point at addresses that cannot exist, and
// reading there gives the address back, marked, so the results show where each value came from.
#define FAKE_SP 0x1000000000000000U
#define FAKE_BP 0x2000000000000000U
#define FAKE_OTHER 0x3000000000000000U
#define LOADED 0x4000000000000000U
#define FAKE_START 0x0800000000000000U

enum { SCRATCH_STACK = 128 * 1024 };

struct question {
    uintptr_t pc;
    struct object_extent extent;
    bool has_table;
    struct unwind_rule rule;
};

static struct {
    struct lock lock;
    unw_addr_space_t space;
    char *stack;
    int (*init)(unw_cursor_t *, unw_addr_space_t, void *);
    int (*step)(unw_cursor_t *);
    int (*get)(unw_cursor_t *, int, unw_word_t *);
    int (*search)(unw_addr_space_t, unw_word_t, unw_dyn_info_t *, unw_proc_info_t *, int, void *);
} unwinder;

static int find_procedure(unw_addr_space_t space, unw_word_t pc, unw_proc_info_t *info, int need_rules,
                          void *context)
{
    // Version 1, with a 4-byte pointer, a 4-byte count and a sorted table of 4-byte offsets: what linkers
    // write.
    enum { USUAL_INDEX = 0x3b031b01, INDEX_HEADER = 12, INDEX_ENTRY = 8 };
    struct question *question = context;
    const uint32_t *index = question->extent.unwind_index;
    if (!index || index[0] != USUAL_INDEX)
        return -UNW_ENOINFO;
    unw_dyn_info_t table = {.start_ip = question->extent.start,
                            .end_ip = question->extent.end,
                            .format = UNW_INFO_FORMAT_REMOTE_TABLE};
    table.u.rti.segbase = (uintptr_t)index;
    table.u.rti.table_data = (uintptr_t)index + INDEX_HEADER;
    table.u.rti.table_len = (size_t)index[2] * INDEX_ENTRY / sizeof(unw_word_t);
    int result = pc >= table.start_ip && pc < table.end_ip
                     ? unwinder.search(space, pc, &table, info, need_rules, context)
                     : -UNW_ENOINFO;
    question->has_table |= !result;
    return result;
}

static void release_procedure(unw_addr_space_t space, unw_proc_info_t *info, void *context)
{
    (void)space, (void)info, (void)context;
}

static int no_dynamic_code(unw_addr_space_t space, unw_word_t *list, void *context)
{
    (void)space, (void)context;
    *list = 0;
    return -UNW_ENOINFO;
}

// From 1.8 on, libunwind for aarch64 asks this of a function that has no table.
static int no_name(unw_addr_space_t space, unw_word_t pc, char *name, size_t size, unw_word_t *offset,
                   void *context)
{
    (void)space, (void)pc, (void)context;
    memset(name, 0, size);
    *offset = 0;
    return -UNW_ENOINFO;
}

static int read_memory(unw_addr_space_t space, unw_word_t address, unw_word_t *value, int write,
                       void *context)
{
    (void)space;
    const struct object_extent *extent = &((struct question *)context)->extent;
    if (write || (address < FAKE_START && (address < extent->start || address >= extent->end)))
        return -UNW_EINVAL;
    *value = address >= FAKE_START ? address + LOADED : FIELD(unw_word_t, address, 0);
    return 0;
}

static int read_register(unw_addr_space_t space, unw_regnum_t number, unw_word_t *value, int write,
                         void *context)
{
    (void)space;
    *value = number == ARCH_UNWIND_PC   ? ((struct question *)context)->pc - 1
             : number == ARCH_UNWIND_SP ? FAKE_SP
             : number == ARCH_UNWIND_BP ? FAKE_BP
                                        : FAKE_OTHER;
    return write ? -UNW_EREADONLYREG : 0;
}

static void answer(void *context)
{
    struct question *question = context;
    unw_cursor_t cursor;
    unw_word_t cfa = 0;
    unw_word_t bp = 0;
    unw_word_t pc = 0;
    if (unwinder.init(&cursor, unwinder.space, question))
        return;
    int stepped = unwinder.step(&cursor);
    if (ARCH_HAS_FRAME_RECORDS && question->has_table) // the outermost frame's record is null
        question->rule = FRAME_RECORD;
    if (stepped <= 0 || !question->has_table || unwinder.get(&cursor, ARCH_UNWIND_SP, &cfa) ||
        unwinder.get(&cursor, ARCH_UNWIND_BP, &bp) || unwinder.get(&cursor, UNW_REG_IP, &pc))
        return;
    uint64_t pc_below_cfa = cfa - (pc - LOADED);
    bool from_sp = cfa - FAKE_SP < INT32_MAX;
    uint64_t below_cfa = bp == FAKE_BP ? 0 : cfa - (bp - LOADED);
    // Anything else, such as a signal frame, ends the stack.
    if ((from_sp || cfa - FAKE_BP < INT32_MAX) && pc_below_cfa - 1 < INT32_MAX && below_cfa < INT32_MAX)
        question->rule = (struct unwind_rule){from_sp ? RULE_FROM_SP : RULE_FROM_BP,
                                              (int32_t)(cfa - (from_sp ? FAKE_SP : FAKE_BP)),
                                              -(int32_t)pc_below_cfa, -(int32_t)below_cfa};
}

void unwind_rule_learn(struct address *address, uintptr_t pc)
{
    struct question question = {.pc = pc, .rule.base = RULE_OUTERMOST};
    if (unwinder.space && object_at((const void *)(pc - 1), &question.extent)) {
        uint64_t mask = sys_set_signal_mask(UINT64_MAX);
        lock_take(&unwinder.lock);
        call_on_stack(&question, answer, unwinder.stack + SCRATCH_STACK);
        lock_drop(&unwinder.lock);
        sys_set_signal_mask(mask);
    }
    STORE(address->rule.cfa_offset, question.rule.cfa_offset);
    STORE(address->rule.saved_pc, question.rule.saved_pc);
    STORE(address->rule.saved_bp, question.rule.saved_bp);
    RELEASE(address->rule.base, question.rule.base);
}

// In a namespace of its own, libunwind cannot take over the program's exceptions, and the liblzma that it
// needs cannot displace the program's.
static void *open_library(void)
{
    static char beside[PATH_MAX];
    struct object_extent self;
    if (object_at(&unwinder, &self)) {
        struct text path = TEXT_IN(beside);
        text_add(&path, self.object->l_name);
        path.length = text_file_name(beside) - beside;
        text_add(&path, LIBRARY);
    }
    bool bundled = strchr(beside, '/') && sys_exists(beside);
    void *library = dlmopen(LM_ID_NEWLM, bundled ? beside : LIBRARY, RTLD_LAZY | RTLD_LOCAL);
    if (!library)
        dlerror(); // or the program would find our error
    return library;
}

// Some versions open a pipe on first use, to test local addresses. We never use it, and the program must not
// see it.
static void first_use(void)
{
    int next[2] = {sys_open("/", O_PATH), sys_open("/", O_PATH)};
    SYS(SYS_close, next[0]);
    SYS(SYS_close, next[1]);
    unw_cursor_t cursor;
    unwinder.init(&cursor, unwinder.space, &(struct question){0});
    struct stat ends[2] = {0};
    if (!SYS(SYS_fstat, next[0], &ends[0]) && !SYS(SYS_fstat, next[1], &ends[1]) &&
        S_ISFIFO(ends[0].st_mode) && ends[0].st_ino == ends[1].st_ino) {
        SYS(SYS_close, next[0]);
        SYS(SYS_close, next[1]);
    }
}

void unwind_rules_load(void)
{
    const struct link_map *library = open_library(); // glibc's handles are link maps
    unw_addr_space_t (*create)(unw_accessors_t *, int) =
        library ? symbol_in(library, "_U" ARCH_NAME "_create_addr_space") : NULL;
    if (create) {
        unwinder.init = symbol_in(library, "_U" ARCH_NAME "_init_remote");
        unwinder.step = symbol_in(library, "_U" ARCH_NAME "_step");
        unwinder.get = symbol_in(library, "_U" ARCH_NAME "_get_reg");
        unwinder.search = symbol_in(library, "_U" ARCH_NAME "_dwarf_search_unwind_table");
        unwinder.stack = memory_map(SCRATCH_STACK);
    }
    static struct {
        unw_accessors_t known;
        void *later[4]; // the library may be newer than the header
    } accessors = {.known = {.find_proc_info = find_procedure,
                             .put_unwind_info = release_procedure,
                             .get_dyn_info_list_addr = no_dynamic_code,
                             .access_mem = read_memory,
                             .access_reg = read_register,
                             .get_proc_name = no_name}};
    if (create && unwinder.init && unwinder.step && unwinder.get && unwinder.search && unwinder.stack &&
        (unwinder.space = create(&accessors.known, 0)))
        first_use();
    else
        warn_note(LIBRARY " could not be loaded, so native allocations have their caller but no stack");
}

bool unwind_rules_available(void)
{
    return unwinder.space;
}

void unwind_rules_after_fork(void)
{
    if (unwinder.lock.state) // a thread that is gone was inside libunwind, perhaps holding its locks
        unwinder.space = NULL;
}
