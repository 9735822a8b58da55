// Follows what survives of each statement's runs. As that grows, it takes a sample between two runs, so that
// they are separate generations, and calls for a snapshot and for reads. What it means is for the analyzer.
#pragma once

#include "preload/record/thread.h"

// How much a snapshot would add.
enum worth {
    WORTH_NOTHING,
    WORTH_SECOND_LOOK,
    WORTH_ROUTINE, // a first look at small things
    WORTH_FIRST_LOOK,
    WORTH_WAITING_FOR // they are large, so the job may not last
};

// What the piles call for. The first two are the caller's to take and clear.
struct piles {
    bool want_stacks;      // small blocks without a stack have been piling up
    uint8_t want_snapshot; // enum worth
    bool want_reads;
    bool keeps_output;   // a model's large output is still there as it is called again and again
    bool unseen;         // one has grown by much since the last snapshot
    bool has_fallen;     // one that called for a snapshot has lost half since the last
    uint32_t leftovers;  // statements that have run once or twice, since the last snapshot, and keep much
    uint32_t runs;       // of the statements whose piles may fail the gate
    uint32_t last_birth; // + 1, at the latest run or gain of any whose survivors have risen twice
};
extern struct piles piles;

void piles_check(struct thread *thread, struct statement *statement);

// Call as a run begins, with no lock held.
ALWAYS_INLINE void piles_note_run(struct thread *thread, struct statement *statement)
{
    uint32_t runs = LOAD(statement->runs);
    if (UNLIKELY(runs && runs >= LOAD(statement->next_check)))
        piles_check(thread, statement);
    if (UNLIKELY(LOAD(statement->birth_at_run) != LOAD(ledger.samples))) {
        STORE(statement->birth_at_run, LOAD(ledger.samples));
        STORE(statement->runs_at_sample, runs);
    }
    STORE(statement->runs, runs + 1);
    if (UNLIKELY(LOAD(statement->growth.rises) > 1))
        STORE(piles.last_birth, LOAD(ledger.samples) + 1);
    if (UNLIKELY(LOAD(statement->growth.may_fail)))
        STORE(piles.runs, LOAD(piles.runs) + 1);
}

// A call may read what it has only just made, as F.normalize() does, which says nothing of its pile. Returns
// whether such a read may still end the watch: the block is most of the pile, as with
// `x = torch.cat([x, new])`, or the pile rises too slowly to be worth the callback.
bool piles_own_read_suffices(const struct statement *statement, uint64_t size);

void piles_start(bool forked);

// The rest need the log's lock.

// Starts afresh, also with the statements seen so far.
void piles_restart(void);

void piles_note_snapshot(void);

// A container of the last snapshot has let go of its items.
void piles_note_emptied_holder(void);

// Stops asking for the reads of piles that have nothing more to show.
void piles_review_reads(void);
