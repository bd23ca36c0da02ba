"""Loading a plugin that was built with ASan into an LLVM that was not."""


def sanitizer_environment(asan_runtime: str) -> dict[str, str]:
    if not asan_runtime:
        return {}
    asan = [
        "detect_leaks=0",  # LLVM frees little at exit.
        "allow_user_poisoning=0",  # Its own copies of inline allocators do not unpoison.
        "quarantine_size_mb=32",  # The default of 256 costs much time in page faults.
        "abort_on_error=1",
    ]
    return {
        "LD_PRELOAD": asan_runtime,
        "ASAN_OPTIONS": ":".join(asan),
        "UBSAN_OPTIONS": "print_stacktrace=1:abort_on_error=1",
    }
