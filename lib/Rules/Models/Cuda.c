/* Calls to CUDA, in terms of the few that have rules: see Library/Cuda/Cuda.cpp. */
#include "../../Library/Cuda/Api.h"
#include "../../Library/Cuda/Interface.h"

/* Null if there is no room. CUDA's flags are given above the kind. */
void *kinase_cuda_new_block(size_t Bytes, unsigned Kind, Stream In);

static int allocate(void **Start, size_t Bytes, unsigned Kind, unsigned Flags, Stream In) {
  void *Block = kinase_cuda_new_block(Bytes, Kind + Flags * (KinaseKindMask + 1), In);
  *Start = Block;
  return Block || !Bytes ? 0 : OutOfDeviceMemory;
}

int device_block(void **Start, size_t Bytes) {
  return allocate(Start, Bytes, KinaseDeviceBlock, 0, NULL);
}

int block_in_stream(void **Start, size_t Bytes, Stream In) {
  return allocate(Start, Bytes, KinaseBlockInStream, 0, In);
}

int managed_block(void **Start, size_t Bytes, unsigned Flags) {
  return allocate(Start, Bytes, KinaseManagedBlock, Flags, NULL);
}

int pinned_block_with_flags(void **Start, size_t Bytes, unsigned Flags) {
  return allocate(Start, Bytes, KinasePinnedBlock, Flags, NULL);
}

int pinned_block(void **Start, size_t Bytes) { return pinned_block_with_flags(Start, Bytes, 0); }

int pitched_block(void **Start, size_t *Pitch, size_t Width, size_t Height) {
  enum { Alignment = 512 };
  *Pitch = (Width + Alignment - 1) / Alignment * Alignment;
  return device_block(Start, *Pitch * Height);
}

int copy_rows(char *To, size_t ToPitch, const char *From, size_t FromPitch, size_t Width,
              size_t Height, int Kind) {
  for (size_t Row = 0; Row < Height; Row++)
    cudaMemcpy(To + Row * ToPitch, From + Row * FromPitch, Width, Kind);
  return 0;
}

int copy_to_variable(const void *Symbol, const void *From, size_t Bytes, size_t Offset, int Kind) {
  void *Start = NULL;
  int Error = cudaGetSymbolAddress(&Start, Symbol);
  return Error ? Error : cudaMemcpy((char *)Start + Offset, From, Bytes, Kind);
}

int copy_from_variable(void *To, const void *Symbol, size_t Bytes, size_t Offset, int Kind) {
  void *Start = NULL;
  int Error = cudaGetSymbolAddress(&Start, Symbol);
  return Error ? Error : cudaMemcpy(To, (char *)Start + Offset, Bytes, Kind);
}

int copy_to_variable_in_stream(const void *Symbol, const void *From, size_t Bytes, size_t Offset,
                               int Kind, Stream In) {
  void *Start = NULL;
  int Error = cudaGetSymbolAddress(&Start, Symbol);
  return Error ? Error : cudaMemcpyAsync((char *)Start + Offset, From, Bytes, Kind, In);
}

int copy_from_variable_in_stream(void *To, const void *Symbol, size_t Bytes, size_t Offset,
                                 int Kind, Stream In) {
  void *Start = NULL;
  int Error = cudaGetSymbolAddress(&Start, Symbol);
  return Error ? Error : cudaMemcpyAsync(To, (char *)Start + Offset, Bytes, Kind, In);
}
