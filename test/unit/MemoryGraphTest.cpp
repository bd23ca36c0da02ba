// Checks the memory graph's unification, folding and cycles.

#include "Analysis/MemoryGraph.h"

#include "gtest/gtest.h"

using namespace llvm;
using namespace kinase;

namespace {

using Distances = std::vector<int64_t>;

class MemoryGraphTest : public testing::Test {
protected:
  /// Lets one pointer lead to both, and returns where it leads.
  Address meet(Address First, Address Second) {
    unsigned Pointer = Graph.createSlot({First});
    Graph.flow({Second}, Pointer);
    return Graph.slot(Pointer).Target;
  }

  void storePointer(Address Place, Address Target) {
    Graph.flow({Target}, Graph.touch(Place, PointerFacet).Id);
  }

  Address loadPointer(Address Place) {
    return Graph.slot(Graph.touch(Place, PointerFacet).Id).Target;
  }

  Distances cells(Address Start, uint64_t Size, Facet F) const {
    Distances Found;
    for (const PlacedCell &C : Graph.cellsAt(Start, Size, F))
      Found.push_back(C.Distance);
    sort(Found);
    return Found;
  }

  bool isSamePlace(Address First, Address Second) const {
    First = Graph.resolve(First);
    Second = Graph.resolve(Second);
    return First.Node == Second.Node && First.Offset == Second.Offset;
  }

  MemoryGraph Graph{0};
  Address A = Graph.createNode(), B = Graph.createNode(), C = Graph.createNode();
};

TEST_F(MemoryGraphTest, FindsTheCellsThatOverlap) {
  for (int64_t Offset : {0, 8, 24})
    Graph.touch(A.plus(Offset), Double);
  EXPECT_EQ(cells(A, 24, Double), (Distances{0, 8}));
  EXPECT_EQ(cells(A.plus(12), 16, Double), (Distances{-4, 12}));
  EXPECT_EQ(cells(A.plus(16), 8, Double), Distances());
  EXPECT_EQ(cells(A, UnknownSize, Single), Distances());
}

TEST_F(MemoryGraphTest, UnifiesAtOffsets) {
  Graph.touch(A, Double);
  Graph.touch(B.plus(4), Single);
  Graph.touch(C, Double);
  meet(A.plus(16), B);
  meet(C, B.plus(8));
  EXPECT_TRUE(isSamePlace(A.plus(24), C));
  EXPECT_EQ(cells(A, UnknownSize, Single), Distances{20});
  EXPECT_EQ(cells(A, UnknownSize, Double), (Distances{0, 24}));
}

TEST_F(MemoryGraphTest, UnifiesWhatPointersLeadTo) {
  Address Other = Graph.createNode();
  storePointer(A.plus(8), C);
  storePointer(B, Other.plus(32));
  EXPECT_FALSE(isSamePlace(C, Other.plus(32)));
  meet(A.plus(8), B);
  EXPECT_TRUE(isSamePlace(C, Other.plus(32)));
}

TEST_F(MemoryGraphTest, PlacesInOneNodeMeetInAStride) {
  EXPECT_EQ(meet(A, A.plus(24)).Stride, 24U);
  EXPECT_EQ(meet(A.plus(0, 24), A.plus(16)).Stride, 8U);
}

TEST_F(MemoryGraphTest, AStrideFoldsOnlyItsFacet) {
  for (int64_t Offset = 16; Offset < 800; Offset += 8)
    Graph.touch(A.plus(Offset), Double);
  storePointer(A, B);
  storePointer(A.plus(8), C);
  Graph.touch(A.plus(16, 8), Double);
  EXPECT_EQ(Graph.numberFloatCells(), 1U);
  EXPECT_EQ(cells(A.plus(8000000), 8, Double), Distances{0});
  EXPECT_FALSE(isSamePlace(B, C));
}

TEST_F(MemoryGraphTest, FoldingMergesPointers) {
  Address Between = Graph.createNode();
  storePointer(A, B);
  storePointer(A.plus(8), Between);
  storePointer(A.plus(32), C);
  Graph.fold(A, PointerFacet, 16);
  EXPECT_TRUE(isSamePlace(B, C));
  EXPECT_FALSE(isSamePlace(B, Between));
}

TEST_F(MemoryGraphTest, AListBecomesACycle) {
  storePointer(A.plus(8), B);
  storePointer(B.plus(8), C);
  Graph.touch(C, Double);
  meet(A, B);
  EXPECT_TRUE(isSamePlace(A, C));
  EXPECT_TRUE(isSamePlace(loadPointer(A.plus(8)), A));
  EXPECT_EQ(cells(A, 16, Double), Distances{0});
}

TEST_F(MemoryGraphTest, ALongListNeedsNoDeepStack) {
  Address Last = A;
  for (int Link = 0; Link < 100000; Link++) {
    Address Next = Graph.createNode();
    storePointer(std::exchange(Last, Next), Next);
  }
  meet(A, loadPointer(A));
  EXPECT_TRUE(isSamePlace(A, Last));
}

TEST_F(MemoryGraphTest, DeepFlagsSpreadRoundCycles) {
  storePointer(A, B);
  storePointer(B, A);
  storePointer(C, A);
  Graph.addFlags(A, Visible | Measured);
  Graph.spreadDeepFlags();
  EXPECT_EQ(Graph.node(B).Flags, Visible);
  EXPECT_EQ(Graph.node(C).Flags, 0);
}

TEST_F(MemoryGraphTest, VersionStandsStillAtAFixedPoint) {
  unsigned Pointer = Graph.createSlot();
  auto Changes = [&] {
    uint64_t Before = Graph.version();
    Graph.flow({A, FromLocal}, Pointer);
    Graph.flow({B.plus(8, 16), FromForeign}, Pointer);
    Graph.touch(Graph.slot(Pointer).Target, Double);
    return Graph.version() != Before;
  };
  EXPECT_TRUE(Changes());
  EXPECT_FALSE(Changes());
  EXPECT_EQ(Graph.slot(Pointer).Origins, FromLocal | FromForeign);
}

} // namespace
