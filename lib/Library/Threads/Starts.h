/* What Starts.c and Reversal.c have in common. */
#ifndef KINASE_LIBRARY_THREADS_STARTS_H
#define KINASE_LIBRARY_THREADS_STARTS_H

#include "Members.h"

#include <pthread.h>

typedef void Task(void *Arguments);

static const char CannotStart[] =
    "kinase: a derivative can't start a thread\n"
    "  cure: start fewer threads at a time, or check the attributes that they are given\n";

void kinase_thread_expect_joined(void);

#endif
