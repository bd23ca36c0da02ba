// The starting and joining of threads, in POSIX, libstdc++ and libc++.

#include <stddef.h>

void *malloc(size_t);
void free(void *);

typedef unsigned long Handle;
typedef void *Routine(void *);

/// Has a new thread call `body(a, b, c)`. The normal form turns this into a spawn.
typedef void Body(void *, void *, void *);
void kinase_spawn(Handle *handle, const void *attributes, Body *body, void *a, void *b, void *c);

// Library/Threads has these.
void kinase_thread_returns(void *value);
int kinase_thread_join(Handle handle, void **value);
void kinase_team_lock(void);
void kinase_team_unlock(void);
int kinase_once_enter(int *flag);
void kinase_once_leave(int *flag, int is_done);

/// What a thread returns also goes by way of this list, where its shadow can follow.
typedef struct Returned {
  struct Returned *next;
  Handle from;
  void *value;
} Returned;

Returned *kinase_returned;

Handle pthread_self(void);

static void run_routine(void *routine, void *argument, void *unused) {
  (void)unused;
  void *value = ((Routine *)routine)(argument);
  Returned *entry = value ? malloc(sizeof *entry) : NULL;
  if (!entry)
    return;
  kinase_thread_returns(value);
  entry->from = pthread_self();
  entry->value = value;
  kinase_team_lock();
  entry->next = kinase_returned;
  kinase_returned = entry;
  kinase_team_unlock();
}

int create_posix(Handle *handle, const void *attributes, Routine *routine, void *argument) {
  kinase_spawn(handle, attributes, run_routine, (void *)routine, argument, NULL);
  return 0;
}

static void *take_returned(Handle from, void *value) {
  kinase_team_lock();
  Returned **link = &kinase_returned;
  while (*link && ((*link)->from != from || (*link)->value != value))
    link = &(*link)->next;
  Returned *entry = *link;
  if (entry)
    *link = entry->next;
  kinase_team_unlock();
  if (entry)
    value = entry->value;
  free(entry);
  return value;
}

int join_posix(Handle handle, void **result) {
  void *value = NULL;
  int error = kinase_thread_join(handle, &value);
  if (value)
    value = take_returned(handle, value);
  if (result && !error)
    *result = value;
  return error;
}

int once_posix(int *flag, void (*routine)(void)) {
  if (kinase_once_enter(flag)) {
    routine();
    kinase_once_leave(flag, 1);
  }
  return 0;
}

/// libstdc++'s `std::thread::_State`.
typedef struct State {
  void (*const *virtuals)(struct State *);
} State;

enum { DELETE = 1, RUN = 2 };

// NormalForm/Receivers.cpp knows these two calls by their functions.
static void call_task(void *run, State *state) { ((void (*)(State *))run)(state); }
static void delete_task(void *destroy, State *state) { ((void (*)(State *))destroy)(state); }

static void run_state(void *run, void *destroy, void *state) {
  call_task(run, state);
  delete_task(destroy, state);
}

// The virtual functions are looked up here, where the state has just been made.
void start_state(Handle *thread, State **owner, void (*dependency)(void)) {
  (void)dependency;
  State *state = *owner;
  void *run = (void *)state->virtuals[RUN], *destroy = (void *)state->virtuals[DELETE];
  *owner = NULL;
  kinase_spawn(thread, NULL, run_state, run, destroy, state);
}
