#include "preload/stacks/native.h"

#include "preload/core/symbols.h"
#include "preload/stacks/unwind_rules.h"

#include <errno.h>

enum { LARGEST_FRAME = 1 << 20 };

// The kernel copies the signal set in before it rejects the unknown operation.
static bool page_is_readable(uintptr_t page)
{
    return SYS(SYS_rt_sigprocmask, -1, page, 0, sizeof(uint64_t)) == -EINVAL;
}

// Hand-written code may have wrong unwind tables, and a fiber's stack ends without warning.
static bool readable_up_to(struct native_walker *walker, uintptr_t end)
{
    while (UNLIKELY(walker->readable_end < end)) {
        if (end - walker->readable_end > LARGEST_FRAME || !page_is_readable(walker->readable_end))
            return false;
        walker->readable_end += SMALL_PAGE;
    }
    return true;
}

static void start_at(struct native_walker *walker, uintptr_t sp)
{
    uintptr_t page = sp & -(uintptr_t)SMALL_PAGE;
    if (sp >= walker->readable_start && sp < walker->readable_end)
        return;
    if (page + SMALL_PAGE != walker->readable_start)
        walker->readable_end = page + SMALL_PAGE;
    walker->readable_start = page;
}

__attribute__((noinline)) int native_walk(struct native_walker *walker, bool inside_python)
{
    struct object_extent interpreter = {0};
    if (!unwind_rules_available() || (inside_python && !object_at(python.object->l_ld, &interpreter)))
        return 0;
    struct arch_registers here = arch_registers_here();
    uintptr_t pc = here.pc;
    uintptr_t sp = here.sp;
    uintptr_t bp = here.bp;
    start_at(walker, sp);

    int count = 0;
    bool has_lost_sp = false;
    while (count < NATIVE_DEPTH && pc > SMALL_PAGE && (pc < interpreter.start || pc >= interpreter.end)) {
        struct address *address = address_of(pc);
        if (!address)
            break;
        if (UNLIKELY(ACQUIRE(address->rule.base) == RULE_UNKNOWN))
            unwind_rule_learn(address, pc);
        const struct unwind_rule *rule = &address->rule;
        if (has_lost_sp && rule->base == RULE_FROM_SP)
            rule = &FRAME_RECORD;
        has_lost_sp = ARCH_HAS_FRAME_RECORDS && rule->base == RULE_FRAME_RECORD;
        uintptr_t cfa = (rule->base == RULE_FROM_SP ? sp : bp) + rule->cfa_offset;
        bool last = rule->base == RULE_OUTERMOST || cfa < sp || cfa + rule->saved_pc < sp ||
                    cfa + rule->saved_bp < sp || !readable_up_to(walker, cfa);
        if (!address->ours && address->module)
            walker->frames[count++] = (struct native_frame){address, pc, sp, last ? 0 : cfa};
        if (last)
            break;
        bp = rule->saved_bp ? FIELD(uintptr_t, cfa, rule->saved_bp) : bp;
        pc = arch_return_address(FIELD(uintptr_t, cfa, rule->saved_pc));
        sp = cfa;
    }
    return count;
}

struct stack *native_stack(struct native_walker *walker, struct stack *base)
{
    int count = native_walk(walker, base != &stack_root);
    for (int level = 0; level < count; level++) {
        const struct address *address = walker->frames[count - 1 - level].address;
        __typeof__(*walker->previous) *known = &walker->previous[level];
        if (known->parent != base || known->address != address)
            *known = (__typeof__(*known)){base, address, stack_native(base, address)};
        base = known->stack;
    }
    return base;
}
