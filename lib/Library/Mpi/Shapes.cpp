#include "Library/Mpi/Shapes.h"

#include "Library/Mpi/Call.h"

#include "llvm/IR/Module.h"

#include <numeric>

using namespace llvm;

namespace kinase::mpi {

bool hasFloatCells(const Node &N) {
  return any_of(FloatFacets, [&](Facet F) { return !N.table(F).Cells.empty(); });
}

ShapeTable::ShapeTable(const ActivityAnalysis &Activity)
    : Activity(Activity), Graph(Activity.types().graph()), Leading(Graph.nodeCount()) {
  for (unsigned Id : seq(Graph.nodeCount()))
    Leading[Id] = hasFloatCells(Graph.node({Id})) || Activity.isShadowed({Id});
  Leading = Graph.leadingTo(std::move(Leading));
  for (Site S : Activity.types().tree().sites()) {
    const auto *Member = dyn_cast<GetElementPtrInst>(&S.instruction());
    Address A = Member && Member->getSourceElementType()->isStructTy()
                    ? Activity.types().of(*S.In, Member->getPointerOperand()).Target
                    : Address();
    if (!A)
      continue;
    Declaration Seen = {A.Offset, A.Stride, Member->getSourceElementType()};
    if (!is_contained(Records[A.Node], Seen))
      Records[A.Node].push_back(Seen);
  }
}

/// Zero if no struct is known to start there.
uint64_t ShapeTable::recordSizeAt(Address A) const {
  uint64_t Size = 0;
  for (const Declaration &D : Records.lookup(A.Node))
    if (residue(D.Offset - A.Offset, std::gcd(D.Stride, A.Stride)) == 0)
      Size = std::max<uint64_t>(Size, Activity.types().dataLayout().getTypeAllocSize(D.Ty));
  return Size;
}

/// Of an array of pointers whose length is not known, only the first is sure to be there.
void ShapeTable::addPointers(Address A, uint64_t Extent) {
  constexpr size_t MostWords = 2048;
  size_t End = Words.size() + MostWords;
  for (const PlacedCell &C : Graph.cellsAt(A, UnknownSize, PointerFacet)) {
    Address Target = Graph.targetOf(C);
    if (C.Distance < 0 || !leadsToFloats(Target))
      continue;
    uint64_t Offset = C.Distance;
    do {
      if (Activity.types().declared().at(A.plus(Offset)).rulesOut(C))
        continue;
      Pending.emplace_back(Words.size() + 1, Target);
      Words.insert(Words.end(), {Offset, 0});
    } while (C.Period && (Offset += C.Period) < Extent && Words.size() < End);
  }
}

uint64_t ShapeTable::add(Address A, uint64_t Extent) {
  A = Graph.resolve(A);
  auto [Known, IsNew] = Indices.try_emplace({A.Node, A.Offset, Extent}, Words.size());
  if (!IsNew)
    return Known->second;
  uint64_t RecordSize = A ? recordSizeAt(A) : 0, Traits = RecordSize ? IsRecord : 0;
  if (A && hasFloatCells(Graph.node(A))) {
    const Node &N = Graph.node(A);
    bool HasOthers =
        RecordSize || !N.table(IntegerFacet).Cells.empty() || !N.table(PointerFacet).Cells.empty();
    Traits |= HoldsFloats | (HasOthers ? 0 : HoldsOnlyFloats);
  }
  Extent = std::max(Extent, RecordSize);
  Words.insert(Words.end(), {Extent, Traits, 0});
  size_t Start = Words.size();
  addPointers(A, Extent);
  Words[Start - 1] = (Words.size() - Start) / 2;
  return Known->second;
}

GlobalVariable *ShapeTable::finish(Module &M) {
  while (!Pending.empty()) {
    auto [Word, Target] = Pending.pop_back_val();
    uint64_t Index = add(Target);
    Words[Word] = Index;
  }
  Constant *Table = ConstantDataArray::get(M.getContext(), Words);
  return new GlobalVariable(M, Table->getType(), /*isConstant=*/true, GlobalValue::PrivateLinkage,
                            Table, "kinase.mpi.shapes");
}

} // namespace kinase::mpi
