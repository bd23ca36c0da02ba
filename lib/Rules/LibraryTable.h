// The rows behind `findLibraryFunction`.
#ifndef KINASE_RULES_LIBRARYTABLE_H
#define KINASE_RULES_LIBRARYTABLE_H

#include "Rules/LibraryFunctions.h"

namespace kinase {

/// The row for a symbol, or null.
const LibraryFunction *rowForSymbol(llvm::StringRef Symbol);

/// The row for a qualified C++ name, or null. It is spelled without template arguments and inline
/// namespaces, so one row serves all overloads, in libstdc++ and in libc++. A row for a class is
/// about each member that has none of its own.
const LibraryFunction *rowForName(llvm::StringRef Name);

} // namespace kinase

#endif
