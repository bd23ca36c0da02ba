"""Loading a plugin that was built with ASan into an LLVM that was not."""


def sanitizer_environment(asan_runtime: str) -> dict[str, str]:
    if not asan_runtime:
        return {}
    return {
        "LD_PRELOAD": asan_runtime,
        # LLVM frees little at exit, and its own copies of inline allocators do not unpoison.
        "ASAN_OPTIONS": "detect_leaks=0:allow_user_poisoning=0:abort_on_error=1",
        "UBSAN_OPTIONS": "print_stacktrace=1:abort_on_error=1",
    }
