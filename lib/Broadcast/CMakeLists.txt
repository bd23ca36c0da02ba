kinase_add_layer(Broadcast
  ExitCount.cpp
  FlattenCarries.cpp
  FoldExitTests.cpp
  Indices.cpp
  Passes.cpp
  RecomputeTests.cpp
  Remarks.cpp
  RotateLoops.cpp
  Shapes.cpp
  Specializer.cpp
  SplitFlatCounters.cpp
  SplitOdometers.cpp
  Surgery.cpp
  ThreadCarries.cpp
  UnpinIndices.cpp
  VersionStrides.cpp
  USES Loops)
