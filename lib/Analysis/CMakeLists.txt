kinase_add_layer(Analysis Activity.cpp Borrowing.cpp CallTree.cpp CountedBlocks.cpp DataFlow.cpp
                 DataFlowOfCalls.cpp DeclaredTypes.cpp DeviceCalls.cpp DisguisedAddresses.cpp Escapes.cpp
                 FloatBits.cpp GlobalLinks.cpp InterleavedBlocks.cpp Layouts.cpp LostDerivatives.cpp
                 Media.cpp MemoryGraph.cpp Obstacles.cpp Opacity.cpp OtherNames.cpp Outside.cpp
                 Overwrites.cpp Printers.cpp ProgramFacts.cpp Reachability.cpp Repeatability.cpp
                 Replacements.cpp Replays.cpp Schedule.cpp Seeds.cpp Spawns.cpp Teams.cpp ThreadUse.cpp Types.cpp
                 TypesOfAccesses.cpp USES NormalForm)
