// Neither sweep has a race.
// FLAGS: -pthread -std=c++20 -fsanitize=thread
// LEVELS: O2
#include "standard.cpp"
