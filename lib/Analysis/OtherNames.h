// Memory that a function may reach in two ways, of which Kinase connects only one to a shadow.
//
// An active pointer may turn out to lead into a global that the function also uses by its name. A
// constant pointer may equal another, through which threads have stored active data. The request
// does not show either, so the derivative tests for them, and stops rather than miss a way.
#ifndef KINASE_ANALYSIS_OTHERNAMES_H
#define KINASE_ANALYSIS_OTHERNAMES_H

#include "Analysis/Activity.h"

namespace kinase {

class OtherNames : ActivityClient {
public:
  explicit OtherNames(const ActivityAnalysis &Activity);

  /// For a parameter of the root, or an instruction.
  llvm::SmallVector<OtherName, 0> of(const Instance &In, const llvm::Value &Pointer) const;

private:
  struct Named {
    OtherName Place;
    /// Whether the program keeps its address in memory, where the function may find it.
    bool IsStored;
  };
  void addGlobal(llvm::GlobalVariable &G, Address A, Site Use);
  void addConstantParameters();
  bool matters(const Cell &C) const;
  bool holdsFloatsThatMatter(Address A) const;

  std::vector<Named> Globals;
  llvm::DenseMap<const llvm::Value *, llvm::SmallVector<OtherName, 0>> OfConstants;
};

} // namespace kinase

#endif
