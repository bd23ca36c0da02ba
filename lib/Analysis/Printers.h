// The results of the analyses, for people.
#ifndef KINASE_ANALYSIS_PRINTERS_H
#define KINASE_ANALYSIS_PRINTERS_H

#include "Analysis/ProgramFacts.h"

namespace kinase {

/// Prints the type tree of each pointer, and the facets of each integer that holds something else:
///
///     %s: {0: integer, 8: pointer to {0+8n: double}, 16: pointer to ^1}
///
/// `0+8n` is every eighth byte from 0, and `^1` is the tree that is one level further out.
void printTypes(const TypeAnalysis &Types, llvm::raw_ostream &OS);

/// Prints the activity of each float and pointer, and the layout of each write to a shadow.
void printActivity(const ProgramFacts &C, llvm::raw_ostream &OS);

/// Tells, once for each source line, where a mixed pointer is tested at run time.
void remarkMixedPointers(const FunctionFacts &Facts);

} // namespace kinase

#endif
