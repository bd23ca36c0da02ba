// Runs the models of library functions against the real libraries, on the same data structures.

#include "Jit.h"

#include "Rules/Models.h"
#include "Support/Bitcode.h"

#include "gtest/gtest.h"

#include <list>
#include <random>
#include <set>

using namespace llvm;
using namespace kinase;

namespace {

/// Compiles the model for one declaration.
template <class Signature> Signature *model(StringRef Declaration) {
  static std::list<Jit> Programs;
  Jit &Program = Programs.emplace_back(("declare " + Declaration).str());
  Function &Declared = *Program.module().begin();
  Function *Model = findModel(Declared);
  EXPECT_EQ(findModel(Declared), Model);
  EXPECT_TRUE(Declared.isDeclaration() && Model->hasInternalLinkage());
  Model->setLinkage(GlobalValue::ExternalLinkage);
  return Program.lookup<Signature>(Model->getName().str());
}

TEST(Models, OtherFunctionsHaveNone) {
  Jit Program("declare void @qsort(i32)\n declare void @other()");
  for (Function &F : Program.module())
    EXPECT_EQ(findModel(F), nullptr);
}

using Record = std::pair<int, int>;
using Compare = int(const void *, const void *);

int compareKeys(const void *A, const void *B) {
  return static_cast<const Record *>(A)->first - static_cast<const Record *>(B)->first;
}

TEST(Models, SortIsStableAndSearchFinds) {
  auto *Sort = model<void(void *, size_t, size_t, Compare *)>("void @qsort(ptr, i64, i64, ptr)");
  auto *SortWith =
      model<void(void *, size_t, size_t, int (*)(void *, void *, Compare *), Compare *)>(
          "void @qsort_r(ptr, i64, i64, ptr, ptr)");
  auto *Search = model<void *(void *, void *, size_t, size_t, Compare *)>(
      "ptr @bsearch(ptr, ptr, i64, i64, ptr)");
  std::mt19937 Random;
  for (int Count = 0; Count < 70; ++Count) {
    std::vector<Record> Want;
    for (int I = 0; I < Count; ++I)
      Want.emplace_back(Random() % 16, I);
    std::vector<Record> Plain = Want, WithContext = Want;
    sort(Want);
    Sort(Plain.data(), Count, sizeof(Record), compareKeys);
    SortWith(
        WithContext.data(), Count, sizeof(Record),
        [](void *A, void *B, Compare *F) { return F(A, B); }, compareKeys);
    EXPECT_EQ(Plain, Want);
    EXPECT_EQ(WithContext, Want);
    for (Record Key; Count && Key.first < 17; ++Key.first)
      EXPECT_EQ(Search(&Key, Want.data(), Count, sizeof Key, compareKeys),
                bsearch(&Key, Want.data(), Count, sizeof Key, compareKeys));
  }
}

#ifdef __GLIBCXX__

using TreeNode = std::_Rb_tree_node_base;
using ListNode = std::__detail::_List_node_base;

/// Nodes in an array, the first of which is the header, so that links compare as indices.
struct Tree {
  std::array<TreeNode, 48> Nodes{};

  Tree() { Nodes[0] = {std::_S_red, nullptr, &Nodes[0], &Nodes[0]}; }
  long index(const TreeNode *Node) const { return Node ? Node - Nodes.data() : -1; }
  std::array<long, 4> links(int I) const {
    const TreeNode &Node = Nodes[I];
    return {Node._M_color, index(Node._M_parent), index(Node._M_left), index(Node._M_right)};
  }

  /// Inserts or erases a node. The nodes' addresses are their keys.
  template <class Insert, class Erase> void toggle(int I, bool Add, Insert *Link, Erase *Unlink) {
    TreeNode *Node = &Nodes[I], *Parent = &Nodes[0];
    if (!Add) {
      EXPECT_EQ(Unlink(Node, Nodes[0]), Node);
      return;
    }
    for (TreeNode *At = Parent->_M_parent; At; At = Node < At ? At->_M_left : At->_M_right)
      Parent = At;
    Link(Parent == &Nodes[0] || Node < Parent, Node, Parent, Nodes[0]);
  }
};

TEST(Models, TreesMatchLibstdcxx) {
  auto *Insert = model<void(bool, TreeNode *, TreeNode *, TreeNode &)>(
      "void @_ZSt29_Rb_tree_insert_and_rebalancebPSt18_Rb_tree_node_baseS0_RS_(i1, ptr, ptr, ptr)");
  auto *Erase = model<TreeNode *(TreeNode *, TreeNode &)>(
      "ptr @_ZSt28_Rb_tree_rebalance_for_erasePSt18_Rb_tree_node_baseRS_(ptr, ptr)");
  auto *Next =
      model<TreeNode *(TreeNode *)>("ptr @_ZSt18_Rb_tree_incrementPSt18_Rb_tree_node_base(ptr)");
  auto *Previous =
      model<TreeNode *(TreeNode *)>("ptr @_ZSt18_Rb_tree_decrementPKSt18_Rb_tree_node_base(ptr)");

  std::mt19937 Random;
  for (unsigned Keys = 1; Keys < Tree().Nodes.size(); ++Keys) {
    Tree Real, Modelled;
    std::set<int> Present;
    for (int Step = 0; Step < 300; ++Step) {
      int Key = 1 + Random() % Keys;
      bool Add = !Present.erase(Key) && Present.insert(Key).second;
      Real.toggle(Key, Add, std::_Rb_tree_insert_and_rebalance, std::_Rb_tree_rebalance_for_erase);
      Modelled.toggle(Key, Add, Insert, Erase);
      ASSERT_EQ(Modelled.links(0), Real.links(0));
      for (int I : Present) {
        ASSERT_EQ(Modelled.links(I), Real.links(I));
        ASSERT_EQ(Next(&Real.Nodes[I]), std::_Rb_tree_increment(&Real.Nodes[I]));
        ASSERT_EQ(Previous(Next(&Real.Nodes[I])), &Real.Nodes[I]);
      }
    }
  }
}

TEST(Models, ListsWorkWithLibstdcxx) {
  auto *Hook = model<void(ListNode *, ListNode *)>(
      "void @_ZNSt8__detail15_List_node_base7_M_hookEPS0_(ptr, ptr)");
  auto *Unhook = model<void(ListNode *)>("void @_ZNSt8__detail15_List_node_base9_M_unhookEv(ptr)");
  auto *Reverse =
      model<void(ListNode *)>("void @_ZNSt8__detail15_List_node_base10_M_reverseEv(ptr)");
  auto *Transfer = model<void(ListNode *, ListNode *, ListNode *)>(
      "void @_ZNSt8__detail15_List_node_base11_M_transferEPS0_S1_(ptr, ptr, ptr)");
  auto *Swap = model<void(ListNode *, ListNode *)>(
      "void @_ZNSt8__detail15_List_node_base4swapERS0_S1_(ptr, ptr)");
  auto At = [](std::list<int> &List, int I) { return std::next(List.begin(), I)._M_node; };
  auto Expect = [](std::list<int> &List, std::vector<int> Want) {
    EXPECT_TRUE(std::equal(List.begin(), List.end(), Want.begin(), Want.end()));
    EXPECT_TRUE(std::equal(List.rbegin(), List.rend(), Want.rbegin(), Want.rend()));
  };

  std::list<int> A{1, 2, 3, 4}, B{5, 6}, Empty;
  Reverse(A.end()._M_node);
  Expect(A, {4, 3, 2, 1});
  Transfer(At(B, 1), At(A, 1), At(A, 3));
  Expect(A, {4, 1});
  Expect(B, {5, 3, 2, 6});
  ListNode *Moved = At(B, 0);
  Unhook(Moved);
  Hook(Moved, At(A, 1));
  Swap(A.end()._M_node, B.end()._M_node);
  Expect(A, {3, 2, 6});
  Expect(B, {4, 5, 1});
  Swap(A.end()._M_node, Empty.end()._M_node);
  Expect(A, {});
  Expect(Empty, {3, 2, 6});
}

#endif

TEST(Bitcode, DefinesOnlyWhatIsDeclared) {
  Jit Program(R"(
    declare ptr @kinase_arena_allocate(ptr, i64, i64)
    declare void @kinase_arena_close(i32)
    define i32 @grow() { ret i32 42 })");
  Module &M = Program.module();
  Function *Wanted = M.getFunction("kinase_arena_allocate"), *Own = M.getFunction("grow");
  linkBitcode(M, "hostRuntime");
  EXPECT_EQ(M.getFunction("kinase_arena_allocate"), Wanted);
  EXPECT_TRUE(Wanted->hasInternalLinkage() && !Wanted->hasFnAttribute("target-cpu"));
  EXPECT_EQ(M.getFunction("kinase_arena_open"), nullptr);
  EXPECT_TRUE(M.getFunction("kinase_arena_close")->isDeclaration()) << "it has another type";
  EXPECT_EQ(M.getFunction("grow"), Own) << "the bitcode has a private one of this name";
  EXPECT_TRUE(M.named_metadata_empty());
  GlobalVariable *Cache = M.getGlobalVariable("KinaseChunkCache2");
  EXPECT_TRUE(Cache->isWeakForLinker() && Cache->hasHiddenVisibility());
}

} // namespace
