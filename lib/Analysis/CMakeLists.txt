kinase_add_layer(Analysis Activity.cpp Borrowing.cpp CallTree.cpp ProgramFacts.cpp CountedBlocks.cpp
                 DataFlow.cpp DataFlowOfCalls.cpp
                 DeclaredTypes.cpp DisguisedAddresses.cpp Media.cpp Opacity.cpp OtherNames.cpp Outside.cpp Escapes.cpp Reachability.cpp
                 FloatBits.cpp Footprint.cpp GlobalLinks.cpp Layouts.cpp LostDerivatives.cpp MemoryGraph.cpp
                 Obstacles.cpp Overwrites.cpp Printers.cpp Reductions.cpp Replacements.cpp Schedule.cpp Seeds.cpp Spawns.cpp Summations.cpp
                 Teams.cpp ThreadUse.cpp Types.cpp TypesOfAccesses.cpp Windows.cpp USES NormalForm)
