// Neither sweep has a race.
// FLAGS: -pthread -std=c++20 -fsanitize=thread
// LEVELS: O2
// The sanitizer does not see how the packaged libc++ orders `call_once`.
// FLAGS: -stdlib=libstdc++
#include "standard.cpp"
