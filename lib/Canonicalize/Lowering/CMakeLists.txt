kinase_add_layer(Lowering Complex.cpp DynamicCast.cpp Eigen.cpp InlineAsm.cpp Libm.cpp Lowering.cpp
                 MagicRounding.cpp Nvptx.cpp PtxAccess.cpp Rewrite.cpp Softplus.cpp SpecialCalls.cpp
                 StrictFP.cpp Vectors.cpp X86.cpp USES Rules)
