kinase_add_layer(Nvptx Footprints.cpp Intervals.cpp Kernels.cpp LargeShadows.cpp Launch.cpp Libdevice.cpp Limits.cpp Nvptx.cpp
                 Ownership.cpp Returns.cpp RunningSums.cpp Scratch.cpp SharedMemory.cpp
                 Strides.cpp Sums.cpp Tapes.cpp Tiles.cpp USES Target)

# The run-time support needs nothing of the CUDA toolkit.
set(device_flags -x cuda -std=c++17 -O2 -nocudainc -nocudalib --cuda-device-only
                 --cuda-gpu-arch=sm_75 --cuda-feature=+ptx63 -Wno-unknown-cuda-version
                 -Wno-unused-command-line-argument)
kinase_embed_bitcode(deviceArena Runtime/Arena.cu ${device_flags})
kinase_embed_bitcode(deviceBlocks Runtime/Blocks.cu ${device_flags})
kinase_embed_bitcode(deviceThreads Runtime/Threads.cu ${device_flags})
