// What libstdc++ and libc++ keep out of line of `std::thread`, `std::call_once` and futures.

using Handle = unsigned long;
using Callback = void(void *);

extern "C" {
// Library/Threads has these.
int kinase_thread_join(Handle handle, void **value) noexcept;
int kinase_once_enter(int *flag) noexcept;
void kinase_once_leave(int *flag, int is_done) noexcept;
int kinase_once_enter_libcxx(unsigned long *flag) noexcept;
void kinase_once_leave_libcxx(unsigned long *flag, int is_done) noexcept;
int pthread_detach(Handle handle) noexcept;
}

[[noreturn]] void throw_system_error(int error) __asm__("_ZSt20__throw_system_errori");
[[noreturn]] void
throw_libcxx_error(int error, const char *what) __asm__("_ZNSt3__120__throw_system_errorEiPKc");

[[noreturn]] void throw_future_error(int error) __asm__("_ZSt20__throw_future_errori");
void wake_all(unsigned *status) noexcept
    __asm__("_ZNSt28__atomic_futex_unsigned_base19_M_futex_notify_allEPj");

/// libstdc++'s shared state of a future, and the `std::function` that makes its result.
struct FutureState {
  void *virtuals, *result;
  unsigned status;
  bool is_retrieved;
  int once;
};

struct Owner {
  void *result;
  ~Owner() {} // NOLINT(modernize-use-equals-default): it is returned as a `unique_ptr` is.
};

struct Setter {
  struct Closure {
    void *first, *second;
  } closure;
  void *manager;
  Owner (*invoke)(const Closure *);
};

namespace {
constexpr int InvalidArgument = 22;

template <class Flag, void (*Leave)(Flag *, int) noexcept> struct Attempt {
  Flag *flag;
  int is_done = 0;
  ~Attempt() { Leave(flag, is_done); }
};

int join(Handle &thread) {
  int error = thread ? kinase_thread_join(thread, nullptr) : InvalidArgument;
  if (!error)
    thread = 0;
  return error;
}

int detach(Handle &thread) {
  int error = thread ? pthread_detach(thread) : InvalidArgument;
  if (!error)
    thread = 0;
  return error;
}
} // namespace

extern "C" {
void join_libstdcxx(Handle *thread) {
  if (int error = join(*thread))
    throw_system_error(error);
}

void detach_libstdcxx(Handle *thread) {
  if (int error = detach(*thread))
    throw_system_error(error);
}

void join_libcxx(Handle *thread) {
  if (int error = join(*thread))
    throw_libcxx_error(error, "thread::join failed");
}

void detach_libcxx(Handle *thread) {
  if (int error = detach(*thread))
    throw_libcxx_error(error, "thread::detach failed");
}

int once_libstdcxx(int *flag, void *closure, Callback *call) {
  if (kinase_once_enter(flag)) {
    Attempt<int, kinase_once_leave> attempt = {flag};
    call(closure);
    attempt.is_done = 1;
  }
  return 0;
}

/// The closures of all setters are trivial, so none needs its manager.
void set_result(FutureState *state, Setter *setter, bool may_be_set) {
  constexpr unsigned Ready = 1, HasWaiter = 1U << 31, AlreadySatisfied = 2;
  Setter::Closure closure = {setter->closure.first, setter->closure.second};
  auto *invoke = setter->invoke;
  setter->manager = nullptr;
  if (!kinase_once_enter(&state->once)) {
    if (!may_be_set)
      throw_future_error(AlreadySatisfied);
    return;
  }
  {
    Attempt<int, kinase_once_leave> attempt = {&state->once};
    state->result = invoke(&closure).result;
    attempt.is_done = 1;
  }
  if (__atomic_exchange_n(&state->status, Ready, __ATOMIC_RELEASE) & HasWaiter)
    wake_all(&state->status);
}

void once_libcxx(unsigned long *flag, void *closure, Callback *call) {
  if (kinase_once_enter_libcxx(flag)) {
    Attempt<unsigned long, kinase_once_leave_libcxx> attempt = {flag};
    call(closure);
    attempt.is_done = 1;
  }
}
}
