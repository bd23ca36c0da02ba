/* What TrialLog.c and the code that calls it agree on. */
#ifndef KINASE_SHORTCUTS_TRIALLOG_H
#define KINASE_SHORTCUTS_TRIALLOG_H

enum { KinaseTrialLogWords = 8, KinaseTrialNoteWords = 3 };

/* What a place holds. */
enum { KinaseTrialBytes, KinaseTrialFloats, KinaseTrialBookkeeping };

/* How many leading bits of two floats are the same if they agree to rounding. */
#define KINASE_TRIAL_EQUAL_BITS(Digits) ((Digits) * 4 / 5)

#endif
