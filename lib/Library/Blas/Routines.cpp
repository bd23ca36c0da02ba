#include "Library/Blas/Routines.h"

#include "Library/Blas/Call.h"

#include "llvm/ADT/StringExtras.h"

using namespace llvm;

namespace kinase::blas {

/// In the order of CBLAS; Fortran has no `order`. An array with `+` is updated, and one with `=` is
/// only written. Rules.c says what each routine computes.
static constexpr Routine Routines[] = {
    {"dot", "n a lda b ldb", true},
    {"nrm2", "n a lda", true},
    {"asum", "n a lda", true},
    {"axpy", "n alpha a lda +c ldc"},
    {"scal", "n alpha +c ldc"},
    {"copy", "n a lda =c ldc"},
    {"gemv", "order transa m n alpha a lda b ldb beta +c ldc"},
    {"ger", "order m n alpha a lda b ldb +c ldc"},
    {"symv", "order uplo n alpha a lda b ldb beta +c ldc"},
    {"syr2", "order uplo n alpha a lda b ldb +c ldc"},
    {"trmv", "order uplo transa diag n a lda +c ldc"},
    {"trsv", "order uplo transa diag n a lda +c ldc"},
    {"gemm", "order transa transb m n k alpha a lda b ldb beta +c ldc"},
    {"symm", "order side uplo m n alpha a lda b ldb beta +c ldc"},
    {"syrk", "order uplo transa n k alpha a lda beta +c ldc"},
    {"syr2k", "order uplo transa n k alpha a lda b ldb beta +c ldc"},
    {"trmm", "order side uplo transa diag m n alpha a lda +c ldc"},
    {"trsm", "order side uplo transa diag m n alpha a lda +c ldc"},
    {"gesv", "n k +a lda =pivots +c ldc =info"},
    {"getrf", "m n +a lda =pivots =info"},
    {"getrs", "transa n k a lda pivots +c ldc =info"},
    {"potrf", "uplo n +a lda =info"},
    {"potrs", "uplo n k a lda +c ldc =info"},
    {"syev", "job uplo n +a lda =values =work room =info"},
    {"syevd", "job uplo n +a lda =values =work room =iwork iroom =info"},
    {"gesvd", "job jobv m n +a lda =values =b ldb =c ldc =work room =info"},
    {"gesdd", "job m n +a lda =values =b ldb =c ldc =work room =iwork =info"},
    {"geqrf", "m n +a lda =values =work room =info"},
    {"orgqr", "m n k +a lda values =work room =info"},
    {"ormqr", "side transa m n k a lda values +c ldc =work room =info"},
    {"gels", "transa m n k +a lda +c ldc =work room =info"},
};

#define AT(Member) offsetof(BlasCall, Member)
static constexpr Parameter Parameters[] = {
    {"order", Parameter::Option, AT(RowMajor), {}, {102, 101}},
    {"transa", Parameter::Option, AT(TransA), {'N', 'T'}, {111, 112}},
    {"transb", Parameter::Option, AT(TransB), {'N', 'T'}, {111, 112}},
    {"uplo", Parameter::Option, AT(Lower), {'U', 'L'}, {121, 122}},
    {"diag", Parameter::Option, AT(Unit), {'N', 'U'}, {131, 132}},
    {"side", Parameter::Option, AT(Right), {'L', 'R'}, {141, 142}},
    {"job", Parameter::Option, AT(JobU)},
    {"jobv", Parameter::Option, AT(JobV)},
    {"m", Parameter::Integer, AT(M)},
    {"n", Parameter::Integer, AT(N)},
    {"k", Parameter::Integer, AT(K)},
    {"lda", Parameter::Integer, AT(A.Step)},
    {"ldb", Parameter::Integer, AT(B.Step)},
    {"ldc", Parameter::Integer, AT(C.Step)},
    {"room", Parameter::Integer, AT(Room)},
    {"iroom", Parameter::Integer, AT(IntegerRoom)},
    {"info", Parameter::Info, AT(Info)},
    {"alpha", Parameter::Scalar, AT(Alpha)},
    {"beta", Parameter::Scalar, AT(Beta)},
    {"a", Parameter::Array, AT(A)},
    {"b", Parameter::Array, AT(B)},
    {"c", Parameter::Array, AT(C)},
    {"values", Parameter::Array, AT(Values)},
    {"work", Parameter::Array, AT(Work)},
    {"pivots", Parameter::Pivots, AT(Pivots)},
    {"iwork", Parameter::Pivots, AT(Pivots)},
};
#undef AT

ArrayRef<Routine> routines() { return Routines; }

std::string Convention::symbolOf(const Routine &R) const {
  return (Twine(IsFortran ? "" : "cblas_") + (IsSingle ? "s" : "d") + R.Name +
          (IsFortran ? "_" : ""))
      .str();
}

SmallVector<Parameter, 16> Convention::parametersOf(const Routine &R) const {
  SmallVector<Parameter, 16> Result;
  for (StringRef Word : split(R.Signature, ' ')) {
    if (IsFortran && Word == "order")
      continue;
    bool OnlyWrites = Word.consume_front("="), Updates = Word.consume_front("+");
    Result.push_back(*find_if(Parameters, [&](const Parameter &P) { return P.Name == Word; }));
    Result.back().Reads = !OnlyWrites;
    Result.back().Writes = OnlyWrites || Updates;
  }
  return Result;
}

Type *Convention::realType(LLVMContext &Context) const {
  return IsSingle ? Type::getFloatTy(Context) : Type::getDoubleTy(Context);
}

bool Convention::fits(const Routine &R, const FunctionType &Ty) const {
  SmallVector<Parameter, 16> Own = parametersOf(R);
  Type *Result = Ty.getReturnType();
  // Headers in the style of f2c give subroutines an integer result, and `sdot` a double.
  if (R.HasResult ? !Result->isFloatingPointTy() : !Result->isVoidTy() && !Result->isIntegerTy())
    return false;
  auto Matches = [&](const auto &Pair) {
    auto [P, Given] = Pair;
    if (!isByValue(P))
      return Given->isPointerTy();
    return P.K == Parameter::Scalar ? Given == realType(Ty.getContext()) : Given->isIntegerTy();
  };
  return Ty.getNumParams() >= Own.size() && all_of(zip(Own, Ty.params()), Matches) &&
         all_of(Ty.params().drop_front(Own.size()),
                [&](Type *Length) { return IsFortran && Length->isIntegerTy(); });
}

} // namespace kinase::blas
