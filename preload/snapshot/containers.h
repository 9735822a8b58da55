// Follows the lengths of the containers that the latest snapshot found to have been filled over time. They
// show whether a holder went on gaining items, or let them go.
#pragma once

#include <stdbool.h>
#include <stdint.h>

// Before a copy is made, with the turn.
void containers_prepare(void);

// Whether that is the page that the copy must keep.
bool containers_are_at(uintptr_t address);

// In the copy. `fillings` is how often its items differ in age; `length_at` is an offset in it.
void containers_offer(uint32_t number, uintptr_t address, uint32_t length_at, uint32_t fillings);
void containers_write(void);
void containers_publish(uint32_t snapshot);

// Just after a sample, with the log's lock. True once, when one of the fullest has lost half of its items.
bool containers_log(void);

void containers_after_fork(void);
