#include "analyzer/verdict/table.h"

#include "analyzer/timeline/thresholds.h"

#include <math.h>

// Its rate as a multiple of the default limit.
static double share_of_limit(const struct measures *measures)
{
    return measures->repeats ? measures->per_step / DEFAULT_MAX_BYTES_PER_STEP
                             : measures->per_second * 60 / DEFAULT_MAX_BYTES_PER_MINUTE;
}

// What comes and goes has no rate.
static bool is_large(const struct finding *finding, const struct measures *measures,
                     const struct surroundings *around)
{
    if (finding->handles)
        return finding->handles != SITE_DESCRIPTOR;
    return (turnover_grows(finding->pile.turnover) && share_of_limit(measures) > 1) ||
           (measures->gain >= LARGE_GAIN && LARGE_GAIN_SHARE * measures->gain >= around->live_bytes);
}

static bool fits_within_bound(const struct finding *finding, const struct measures *measures,
                              const struct surroundings *around)
{
    double items = finding->items > 0 ? finding->items : (double)measures->repeats;
    double bound = (double)finding->bound;
    return finding->is_cache || measures->is_per_thread ||
           (!finding->pile.swells && bound > 0 && items <= 2 * bound &&
            LIMIT_SHARE * finding->bytes * bound < around->memory_limit * items);
}

// The rows of the table in docs/how-it-works.md, of which the first that fits decides.
static enum verdict by_table(const struct finding *pile, const struct measures *measures,
                             const struct surroundings *around)
{
    enum verdict if_large = is_large(pile, measures, around) ? VERDICT_LEAK : VERDICT_MINOR;
    bool is_emptied = pile->pile.turnover == TURNOVER_EMPTIES;
    bool was_dropped = is_emptied || (measures->has_stopped && pile->pile.let_go > BULK * pile->pile.bytes);
    bool is_held_by_autograd =
        pile->held_by == HELD_BY_HOOK || pile->held_by == HELD_BY_CTX || pile->reach == REACH_UNCOLLECTABLE;

    if (pile->pile.turnover == TURNOVER_REPLACES || measures->takes_over)
        return VERDICT_BOUNDED;
    if (fits_within_bound(pile, measures, around))
        return VERDICT_BOUNDED;
    if (pile->reach == REACH_AWAITING_GC)
        return if_large == VERDICT_LEAK && (measures->is_tensors || around->collector_is_off)
                   ? VERDICT_LEAK
                   : VERDICT_BOUNDED;
    if (measures->is_graphs && !measures->use.backward_uses_it &&
        (!was_dropped || measures->repeats >= DOZEN))
        return VERDICT_LEAK;
    if (is_emptied)
        return VERDICT_BOUNDED;
    if (is_held_by_autograd && pile->piles_up && !measures->has_stopped)
        return VERDICT_LEAK;
    if (pile->held_by == HELD_BY_VIEW)
        return if_large;
    if (measures->use.tensors == READ_NEVER && (!measures->has_stopped || measures->is_output))
        return if_large;
    if (measures->use.tensors == READ_WHEN_COMPLETE || measures->is_pool)
        return VERDICT_USED;
    if (measures->has_stopped)
        return VERDICT_LEVELLED_OFF;
    return if_large;
}

// A model's layers are parts of one thing. A tensor that is replaced by a larger one accumulates only if it
// goes into that.
static bool is_pile(const struct finding *finding, const struct measures *measures)
{
    return (measures->repeats || measures->per_second > 0) && !finding->is_model &&
           !measures->is_few_figures && !(finding->pile.swells && measures->use.tensors == READ_NEVER);
}

enum verdict verdict_on(const struct finding *finding, const struct measures *measures,
                        const struct surroundings *surroundings)
{
    if (!is_pile(finding, measures))
        return VERDICT_NO_PILE;
    // A library may start a few from one line, each for another purpose.
    if (finding->handles && measures->repeats < REPEATS_TO_PASS)
        return VERDICT_TOO_FEW_REPEATS;
    enum verdict verdict = by_table(finding, measures, surroundings);
    if (measures->repeats != 2 || verdict > VERDICT_MINOR)
        return verdict;
    // Two values of different variables are no pile, and only a snapshot tells them from two items.
    bool is_shown = finding->piles_up || measures->gain >= LARGE_GAIN;
    return verdict == VERDICT_LEAK && is_shown && is_large(finding, measures, surroundings)
               ? VERDICT_WOULD_LEAK
               : VERDICT_TOO_FEW_REPEATS;
}
