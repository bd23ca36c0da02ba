// The table of twins for one type of float, `REAL` (see Rewrites/BorrowedShadows.h).
//
// A float's key is its address divided by its size. The table is a sorted array of disjoint ranges
// of keys, each with a block. It is differentiated like any code: that gives each new block a
// shadow of zeros, and undoes each merge in the reverse sweep.
//
// The build gives each type in turn, and the linter takes this one.
// FLAGS: -DREAL=double
#include <stdint.h>
#include <stdlib.h>
#include <string.h>

void kinase_fail_if(int condition, const char *message);

/// Ranges start and end at multiples of this.
enum { GRANULE = 64 };

typedef struct {
  uint64_t begin, end;
  REAL *block;
} Range;

typedef struct {
  Range *ranges;
  uint64_t count, capacity;
} Table;

static inline void *checked(void *block) {
  kinase_fail_if(!block, "kinase: out of memory for the derivatives of memory without a shadow\n"
                         "  cure: pass that memory as an argument with a shadow, or use less\n");
  return block;
}

static inline uint64_t smaller(uint64_t a, uint64_t b) { return a < b ? a : b; }

static inline uint64_t larger(uint64_t a, uint64_t b) { return a < b ? b : a; }

/// The index of the first range that ends at `key` or later.
static inline uint64_t search(const Table *table, uint64_t key) {
  uint64_t low = 0, high = table->count;
  while (low < high) {
    uint64_t middle = (low + high) / 2;
    if (table->ranges[middle].end < key)
      low = middle + 1;
    else
      high = middle;
  }
  return low;
}

static inline void assign(Range *to, const Range *from) {
  to->begin = from->begin;
  to->end = from->end;
  to->block = from->block;
}

static inline void insert_gap(Table *table, uint64_t at) {
  if (table->count == table->capacity) {
    table->capacity = 2 * table->capacity + 4;
    Range *ranges = checked(malloc(table->capacity * sizeof(Range)));
    for (uint64_t index = 0; index < table->count; index++)
      assign(&ranges[index], &table->ranges[index]);
    free(table->ranges);
    table->ranges = ranges;
  }
  for (uint64_t index = table->count++; index > at; index--)
    assign(&table->ranges[index], &table->ranges[index - 1]);
}

static inline void erase(Table *table, uint64_t first, uint64_t last) {
  table->count -= last - first;
  for (uint64_t index = first; index < table->count; index++)
    assign(&table->ranges[index], &table->ranges[index + last - first]);
}

/// Makes one range of these keys and the ranges that they touch. A range that has to grow doubles,
/// so each twin is moved only a few times.
__attribute__((noinline)) static void cover(Table *table, uint64_t begin, uint64_t end) {
  begin -= begin % GRANULE;
  end += -end % GRANULE;
  for (uint64_t at = search(table, begin), low = begin, high = end;
       at < table->count && table->ranges[at].begin <= high; at++) {
    const Range *old = &table->ranges[at];
    uint64_t length = old->end - old->begin;
    if (low < old->begin)
      begin = smaller(begin, old->begin - smaller(length, old->begin));
    if (high > old->end)
      end = larger(end, old->end + length);
  }
  uint64_t first = search(table, begin), last = first;
  for (; last < table->count && table->ranges[last].begin <= end; last++) {
    begin = smaller(begin, table->ranges[last].begin);
    end = larger(end, table->ranges[last].end);
  }

  REAL *block = checked(malloc((end - begin) * sizeof(REAL)));
  for (uint64_t at = first; at < last; at++) {
    const Range *old = &table->ranges[at];
    memcpy(block + (old->begin - begin), old->block, (old->end - old->begin) * sizeof(REAL));
    free(old->block);
  }
  if (first == last)
    insert_gap(table, first);
  else
    erase(table, first + 1, last);
  table->ranges[first].begin = begin;
  table->ranges[first].end = end;
  table->ranges[first].block = block;
}

Table *twins_open(void) {
  Table *table = checked(malloc(sizeof(Table)));
  table->ranges = NULL;
  table->count = table->capacity = 0;
  return table;
}

void twins_close(Table *table) {
  for (uint64_t at = 0; at < table->count; at++)
    free(table->ranges[at].block);
  free(table->ranges);
  free(table);
}

/// Gives twins to `count` keys from `key` on. That may move all others.
void twins_cover(Table *table, uint64_t key, uint64_t count) {
  uint64_t end = key + larger(count, 1), at = search(table, end);
  if (at == table->count || table->ranges[at].begin > key)
    cover(table, key, end);
}

/// The twin of a key that has one.
REAL *twins_find(const Table *table, uint64_t key) {
  const Range *range = &table->ranges[search(table, key + 1)];
  return range->block + (key - range->begin);
}
