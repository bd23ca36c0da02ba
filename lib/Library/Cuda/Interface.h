/* What the host's code, the device's code and the run-time support of a host request tell each
 * other.
 *
 * Note [Host requests]
 * Host and device are compiled apart. The front end sees both, and declares a *family* of kernels
 * beside each one that a request may launch. The device's compilation gives them their bodies, with
 * all activity left to the run. The host needs only their addresses.
 *
 * The forward sweep launches the program's own kernel. The reverse sweep puts back the memory that
 * it read, and launches a gradient that runs both sweeps in each thread. What to save for that, and
 * how large a tape is, depends on the arguments, so the *survey* kernel works it out for each
 * launch.
 *
 * Each kernel of a family takes the scalars that the primal's parameters are made of. The survey
 * then takes the extents of a block and of the grid, and a `KinaseSurvey`. The others take a
 * `KinaseBinding` for each operand, word by word, and then a tape and its bytes for each thread. */
#ifndef KINASE_LIBRARY_CUDA_INTERFACE_H
#define KINASE_LIBRARY_CUDA_INTERFACE_H

#include <stdint.h>

/* NOLINTBEGIN(modernize-use-using, performance-enum-size, modernize-avoid-c-arrays) */

enum KinaseKernel {
  KinaseSurveyKernel,
  KinaseTangentKernel,
  /* For a launch whose operands don't overlap. It need not write the outputs again. */
  KinaseFastGradient,
  /* For any launch. */
  KinaseGeneralGradient,
  /* Adds one array to another. A source file has one, which is in no family. */
  KinaseSumKernel,
  KinaseKernelCount
};

/* The types of floats, as bits of a set. */
enum KinaseElement { KinaseHalf = 1, KinaseBFloat = 2, KinaseSingle = 4, KinaseDouble = 8 };

enum KinaseUse {
  KinaseReads = 1,
  KinaseWrites = 2,
  /* The fast gradient writes it too. */
  KinaseRewrites = 4,
  KinaseOnlyIntegers = 8,
  /* A float that is passed by value. */
  KinaseScalar = 16,
  /* All blocks add to the same part of its shadow, so each may first add to a copy of its own. */
  KinaseCommon = 32,
  /* The fast gradient takes a shadow of floats in place of one of halves. */
  KinaseWidened = 64,
  /* Its integers are only copied, and so might be floats in disguise. */
  KinaseCopies = 128,
  /* Its integers may be written over floats, so the derivatives clear the shadow of each. */
  KinaseClears = 256,
};

/* In bytes from a pointer. */
typedef struct {
  int64_t Start, End;
} KinaseExtent;

/* A float among the scalars, or memory that a kernel reaches through one pointer. */
typedef struct {
  int64_t Uses, Elements;
  /* It is the scalar with this number, or is stored `Offset` bytes into an earlier operand, or is a
   * variable. One in constant memory is known by a hash of its name. Missing numbers are -1. */
  int64_t Scalar, Parent, Offset;
  char *Variable;
  uint64_t Name;
  KinaseExtent Read, Written;
} KinaseOperand;

enum { KinaseMostOperands = 128 };

typedef struct {
  int64_t Count, ShadowsDynamicMemory;
  /* For each thread of the two gradients. */
  int64_t TapeBytes[2];
  KinaseOperand Operands[KinaseMostOperands];
} KinaseSurvey;

typedef struct {
  /* A scalar has its tangent here, or the address of its adjoint. A constant has null. */
  char *Pointer, *Shadow;
  /* A block's own copy is of `Bytes` bytes from `Start`, and lies at `Place` in dynamic memory. */
  int64_t Start, Bytes, Place;
} KinaseBinding;

/* The host's side. */

enum KinaseTrait {
  /* A float that has a derivative. */
  KinaseActive = 1,
  /* Were the memory constant, code that is blind to borrowed shadows would read it later. */
  KinaseReadBack = 2,
  /* Memory that the host can reach may be written by it later, and any memory by unknown code. */
  KinaseWrittenByHost = 4,
  KinaseWrittenUnseen = 8,
  /* Of a result: the caller gets its shadow. */
  KinaseHandedOver = 16,
  /* The program means it to be constant. */
  KinaseDetached = 32,
};

/* `Value` and `Change` have the bits of their types. */
typedef struct {
  uint64_t Value, Traits, Change;
  char *Shadow;
} KinaseArgument;

/* For a copy: floats, or with no element pointers, at each multiple of a stride from an offset. For
 * a launch: where a scalar lies, with the number of its parameter. A list ends with no bytes. */
typedef struct {
  int64_t Offset, Bytes, Stride, Kind;
} KinasePart;

typedef struct {
  uint64_t Name;
  const void *Symbol;
} KinaseVariable;

typedef struct {
  const char *Place, *Routine;
  int64_t IsTangent, Count;
  const void *Primal, *Kernels[KinaseKernelCount];
  const KinasePart *Parts;
  /* Up to a null symbol. */
  const KinaseVariable *Variables;
} KinaseSite;

/* Its site's count of arguments follow it. */
typedef struct {
  const KinaseSite *Site;
  void *Step;
  KinaseArgument Result;
} KinaseCall;

enum {
  KinaseDeviceBlock,
  KinaseManagedBlock,
  KinasePinnedBlock,
  KinaseBlockInStream,
  KinaseKindMask = 3
};

/* The arguments of a launch, before the kernel's scalars. */
enum { KinaseGrid = 0, KinaseBlock = 3, KinaseDynamicBytes = 6, KinaseStream, KinaseFirstScalar };

/* NOLINTEND(modernize-use-using, performance-enum-size, modernize-avoid-c-arrays) */

#endif
