// Keeps the derivatives of floats in memory that nobody gave a shadow.
//
// Each float in such memory has a *twin* in a table that belongs to the request and is keyed by
// address. The function is rewritten so that each access is repeated on the twin:
//
//   *p = v        becomes    *p = v;  *twin(p) = v
//   x = *p        becomes    x = graft(*p, *twin(p))
//
// The table is ordinary memory with an ordinary shadow, so the analyses and emitters need not know
// of it. Only that shadow is ever used. The table is in Rules/Models/Twins.c.
#ifndef KINASE_REWRITES_BORROWEDSHADOWS_H
#define KINASE_REWRITES_BORROWEDSHADOWS_H

#include "Analysis/Activity.h"
#include "NormalForm/NormalForm.h"

namespace kinase {

/// The rewritten copy of the request's function, in normal form. Null if it needs no twins.
llvm::Function *borrowShadows(const ActivityAnalysis &Activity, Normalizer &Normal,
                              llvm::FunctionAnalysisManager &Analyses);

/// The accesses to twins mean something to one request only. They go when it has been replaced, so
/// an outer derivative sees the program's own accesses, and the shadows of the twins as ordinary
/// memory.
void removeTwins(llvm::Module &M);

} // namespace kinase

#endif
