// A table from the names of a library's functions to what Kinase knows of them.
#ifndef KINASE_SUPPORT_NAMETABLE_H
#define KINASE_SUPPORT_NAMETABLE_H

#include "llvm/ADT/StringExtras.h"
#include "llvm/ADT/StringMap.h"

namespace kinase {

/// Functions that behave alike, their names separated by spaces. Each name stands between `Stem`
/// and `Ending`.
template <class Row> struct Family {
  Row Behaviour;
  llvm::StringLiteral Names, Stem = "", Ending = "";
};

template <class Row> class NameTable {
public:
  explicit NameTable(llvm::ArrayRef<Family<Row>> Families) {
    for (const Family<Row> &F : Families)
      for (llvm::StringRef Name : llvm::split(F.Names, ' '))
        Rows.try_emplace((F.Stem + Name + F.Ending).str(), &F.Behaviour);
  }

  /// That of the first family with the name, or null.
  const Row *find(llvm::StringRef Name) const { return Rows.lookup(Name); }

private:
  llvm::StringMap<const Row *> Rows;
};

} // namespace kinase

#endif
