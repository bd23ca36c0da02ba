// What libc++ keeps out of line of its futures, where that may run a task or release its state.

#include <pthread.h>

// Library/Threads has these.
extern "C" {
void kinase_thread_wait_for_future(void *condition, void *mutex) noexcept;
void kinase_thread_wake_future(void *condition) noexcept;
}

[[noreturn]] void rethrow(void **exception) __asm__("_ZSt17rethrow_exceptionSt13exception_ptr");

namespace {
/// `std::unique_lock`.
struct Lock {
  explicit Lock(pthread_mutex_t *mutex) : mutex(mutex) { pthread_mutex_lock(mutex); }
  ~Lock() { unlock(); }
  void unlock() {
    if (owns)
      pthread_mutex_unlock(mutex);
    owns = false;
  }

  pthread_mutex_t *mutex;
  bool owns = true;
};

/// `std::__assoc_sub_state`.
struct AssocState {
  enum : unsigned { Constructed = 1, Attached = 2, Ready = 4, Deferred = 8 };
  enum { Delete = 1, OnZeroShared = 2, Execute = 3 };

  void wait(Lock &lock) {
    if ((state & (Ready | Deferred)) == Deferred) {
      state &= ~Deferred;
      lock.unlock();
      return virtuals[Execute](this);
    }
    while (!(state & Ready))
      kinase_thread_wait_for_future(&condition, &mutex);
  }

  void release() {
    if (__atomic_fetch_sub(&other_owners, 1, __ATOMIC_ACQ_REL) == 0)
      virtuals[OnZeroShared](this);
  }

  void destroy() { virtuals[Delete](this); }

  void finish(unsigned flags) {
    Lock lock(&mutex);
    state |= flags;
    kinase_thread_wake_future(&condition);
  }

  void (*const *virtuals)(AssocState *);
  long other_owners;
  void *exception;
  pthread_mutex_t mutex;
  pthread_cond_t condition;
  unsigned state;
};

struct Owner {
  AssocState *state;
  ~Owner() { state->release(); }
};
} // namespace

extern "C" {
void wait_with_lock(void *state, void *lock) {
  static_cast<AssocState *>(state)->wait(*static_cast<Lock *>(lock));
}

void wait_for_state(void *state) {
  Lock lock(&static_cast<AssocState *>(state)->mutex);
  wait_with_lock(state, &lock);
}

void wait_and_rethrow(void *state) {
  wait_for_state(state);
  if (void *exception = static_cast<AssocState *>(state)->exception)
    rethrow(&exception);
}

void delete_state(void *state) { static_cast<AssocState *>(state)->destroy(); }

void make_ready(void *state) { static_cast<AssocState *>(state)->finish(AssocState::Ready); }

void set_void(void *state) {
  static_cast<AssocState *>(state)->finish(AssocState::Ready | AssocState::Constructed);
}

// `std::future<void>` is a pointer to its state.
void attach_void(void **future, void *given) {
  auto *state = static_cast<AssocState *>(*future = given);
  Lock lock(&state->mutex);
  __atomic_fetch_add(&state->other_owners, 1, __ATOMIC_RELAXED);
  state->state |= AssocState::Attached;
}

void get_void(void **future) {
  Owner owner = {static_cast<AssocState *>(*future)};
  *future = nullptr;
  wait_and_rethrow(owner.state);
}

void destroy_void(void **future) {
  if (*future)
    static_cast<AssocState *>(*future)->release();
}
}
