/* The sparse matrices of <kinase/sparse.h>.
 *
 * Search.h finds a pattern, and Recovery.h computes its entries and checks them. If the check
 * fails, the pattern is searched for again at that point, and only ever grows. The program is
 * *shown* a part of it: the lower triangle of a Hessian, or the pattern that it has given. */
#include "Recovery.h"
#include "Search.h"

/* The order of the entries in CSR and triplets, and that in CSC. */
enum { ByRows, ByColumns };

typedef struct {
  Pattern Entries;
  /* The known entry that each is. Null if they are the same. */
  Index *From;
  /* Whether the program has the indices, and whether it had those of a smaller pattern. */
  bool IsTold, WasTold;
} View;

struct kinase_sparse {
  Passes Work;
  Pattern Known;
  Search Finder;
  Recovery Method;
  /* By row, or null while there is none. */
  Check *Noise;
  /* That by columns is made when it is first needed. */
  View Shown[2];
  bool IsGiven, IsSearched, IsPrepared, HasValues, HasResults;
  /* Whether the last evaluation had the pattern that is shown now. */
  bool IsFamiliar;
  /* Whether entries are known that a given pattern lacks. */
  bool HasHidden;
  /* An entry by which the pattern has last grown. */
  Place Newest;
  /* A Hessian's weights, and others that hide no term. */
  double *Weights, *SearchWeights;
  /* For a point that lies among the results. */
  double *CopyOfPoint;
};

typedef struct kinase_sparse Matrix;

static void expectGiven(const void *Pointer, const char *Name) {
  if (!Pointer)
    stop("the argument '%s' for a sparse matrix is null\n  cure: pass an array", Name);
}

static Index checkedSize(size_t Size, const char *Name) {
  if (Size > MostRows)
    stop("the argument '%s' for a sparse matrix is %zd, and the limit is 2^26\n"
         "  cure: pass the number of elements",
         Name, Size);
  return (Index)Size;
}

Matrix *kinase_sparse_new(const struct kinase_sparse_function *Function, size_t Outputs,
                          size_t Inputs, void *Data) {
  if (!Function)
    stop("the argument 'function' for a sparse matrix is null\n"
         "  cure: pass the address of a name that KINASE_JACOBIAN or its like defines");
  Index Columns = checkedSize(Inputs, "inputs");
  Index Terms = checkedSize(Outputs, "outputs") + !!Function->is_hessian;
  Index Rows = Function->is_hessian ? Columns : Terms;
  Index Length = Function->is_hessian ? Columns + 2 * Terms : Terms;
  Matrix *M = ZEROS(Matrix, 0);
  M->Weights = ZEROS(double, Function->is_hessian ? 2 * Terms : 0);
  M->SearchWeights = M->Weights + (Function->is_hessian ? Terms : 0);
  for (Index Term = 0; Function->is_hessian && Term < Terms; Term++) {
    M->Weights[Term] = 1;
    M->SearchWeights[Term] = weightOf(~(uint64_t)Term);
  }
  M->Work = (Passes){Function,           {Inputs, Terms, M->Weights, Data}, Rows, Columns, Length,
                     strideFor(Columns), .OutStride = strideFor(Length)};
  M->Work.Results = ZEROS(double, Length);
  M->Work.Seeds = ZEROS(double, KINASE_WIDE * M->Work.InStride);
  M->Work.Tangents = ZEROS(double, KINASE_WIDE * M->Work.OutStride);
  M->Known = emptyPattern(Rows, Columns, 0);
  M->Shown[ByRows].Entries = emptyPattern(Rows, Columns, 0);
  return M;
}

static void clearView(View *V) {
  freePattern(&V->Entries);
  free(V->From);
  V->From = NULL;
}

void kinase_sparse_free(Matrix *M) {
  if (!M)
    return;
  freePattern(&M->Known);
  freeSearch(&M->Finder);
  freeRecovery(&M->Method);
  clearView(&M->Shown[ByRows]);
  clearView(&M->Shown[ByColumns]);
  free(M->Work.Results);
  free(M->Work.Seeds);
  free(M->Work.Gradients);
  free(M->Work.Tangents);
  free(M->Weights);
  free(M->Noise);
  free(M->CopyOfPoint);
  free(M);
}

void kinase_sparse_set_weights(Matrix *M, double Objective, const double *Multipliers) {
  size_t Count = M->Work.Context.outputs - 1;
  if (!M->Work.Function->is_hessian)
    stop("a Jacobian is given weights\n  cure: give them to the Hessian");
  M->Weights[0] = Objective;
  if (Count) {
    expectGiven(Multipliers, "multipliers");
    memcpy(M->Weights + 1, Multipliers, Count * sizeof *Multipliers);
  }
}

size_t kinase_sparse_count(const Matrix *M) { return countOf(M->Shown[ByRows].Entries); }

size_t kinase_sparse_column_colours(const Matrix *M) { return M->Method.Forward.Colours; }

size_t kinase_sparse_row_colours(const Matrix *M) { return M->Method.Reverse.Colours; }

const double *kinase_sparse_results(const Matrix *M) {
  if (!M->HasResults)
    stop("the results of a sparse matrix are read before it has been evaluated\n"
         "  cure: evaluate it first");
  return M->Work.Results;
}

/* Patterns. */

static bool isShown(const Matrix *M, Index Row, Index Column) {
  bool IsUpper = M->Work.Function->is_hessian && Column > Row;
  return findEntry(M->Shown[ByRows].Entries, IsUpper ? Column : Row, IsUpper ? Row : Column) !=
         None;
}

/* Brings the views up to date with the known pattern. */
OUT_OF_LINE static void show(Matrix *M) {
  View *Old = &M->Shown[ByRows];
  Index Count = 0, *From = ZEROS(Index, countOf(M->Known));
  Pattern New = emptyPattern(M->Known.Rows, M->Known.Columns, countOf(M->Known));
  for (Index Row = 0; Row < New.Rows; New.Starts[++Row] = Count)
    FOR_EACH_IN_ROW (Entry, M->Known, Row) {
      Index Column = M->Known.Indices[Entry];
      bool IsNew = !isShown(M, Row, Column);
      if ((M->Work.Function->is_hessian && Column > Row) || (IsNew && M->IsGiven))
        continue;
      M->Newest = IsNew ? (Place){Row, Column} : M->Newest;
      From[Count] = Entry;
      New.Indices[Count++] = Column;
    }
  bool HasGrown = Count != countOf(Old->Entries);
  for (View *Each = M->Shown; Each <= &M->Shown[ByColumns]; Each++) {
    clearView(Each);
    Each->WasTold |= Each->IsTold && HasGrown;
    Each->IsTold &= !HasGrown;
  }
  Old->Entries = New;
  if (Count == countOf(M->Known))
    free(From);
  else
    Old->From = From;
  M->IsFamiliar &= !HasGrown;
  M->IsPrepared = M->HasValues = false;
}

static void expectIndexBytes(size_t Bytes, const char *Name) {
  if (Bytes != sizeof(int32_t) && Bytes != sizeof(int64_t))
    stop("the argument '%s' for a sparse matrix has elements of %zu bytes\n"
         "  cure: pass an array of integers of 32 or 64 bits",
         Name, Bytes);
}

static Index readIndex(const void *Array, size_t Bytes, size_t At, Index End, const char *Name) {
  expectGiven(Array, Name);
  expectIndexBytes(Bytes, Name);
  int64_t Value =
      Bytes == sizeof(int64_t) ? ((const int64_t *)Array)[At] : ((const int32_t *)Array)[At];
  if (Value < 0 || Value >= End)
    stop("element %zu of the argument '%s' for a sparse pattern is %lld, but there are %u %s\n"
         "  cure: count them from 0",
         At, Name, (long long)Value, End, Name);
  return (Index)Value;
}

void kinase_sparse_read(Matrix *M, const void *Rows, size_t RowBytes, const void *Columns,
                        size_t ColumnBytes, size_t Count) {
  Places *Given = &M->Finder.Found;
  bool IsInOrder = true;
  freeSearch(&M->Finder);
  for (size_t At = 0; At < Count; At++) {
    Index Row = readIndex(Rows, RowBytes, At, M->Work.Rows, "rows");
    Index Column = readIndex(Columns, ColumnBytes, At, M->Work.Columns, "columns");
    const Place *Last = At ? &Given->All[At - 1] : NULL;
    IsInOrder &= (!Last || Last->Row < Row || (Last->Row == Row && Last->Column < Column)) &&
                 !(M->Work.Function->is_hessian && Column > Row);
    addPlace(Given, Row, Column);
  }
  memset(M->Known.Starts, 0, (M->Known.Rows + 1) * sizeof(Index));
  addFound(&M->Work, &M->Finder, &M->Known);
  M->IsGiven = M->HasHidden = M->IsFamiliar = false;
  show(M);
  M->IsGiven = M->IsSearched = true;
  M->Shown[ByRows].IsTold = IsInOrder;
  M->Shown[ByColumns].IsTold = M->Shown[ByRows].WasTold = M->Shown[ByColumns].WasTold = false;
}

/* Returns whether the known pattern has grown. */
static bool widen(Matrix *M) {
  M->Method.Seeded = None;
  M->HasValues = false;
  M->Work.Context.weights = M->SearchWeights;
  bool HasGrown = search(&M->Work, &M->Finder, &M->Known);
  if (HasGrown)
    show(M);
  M->HasHidden |= HasGrown && M->IsGiven;
  M->IsSearched = true;
  return HasGrown;
}

static void goTo(Matrix *M, const double *Point) {
  if (M->Work.Columns)
    expectGiven(Point, "x");
  size_t Bytes = M->Work.Columns * sizeof *Point;
  if ((uintptr_t)Point - (uintptr_t)M->Work.Results < M->Work.Length * sizeof *Point) {
    M->CopyOfPoint = M->CopyOfPoint ? M->CopyOfPoint : ZEROS(double, M->Work.Columns);
    Point = memcpy(M->CopyOfPoint, Point, Bytes);
  }
  M->Work.Point = Point;
}

int kinase_sparse_widen(Matrix *M, const double *Point) {
  size_t Before = M->IsSearched ? kinase_sparse_count(M) : SIZE_MAX;
  goTo(M, Point);
  widen(M);
  return kinase_sparse_count(M) != Before;
}

/* Values. */

/* A given pattern may leave out entries for as long as they are zero. */
OUT_OF_LINE static void expectOnlyShown(const Matrix *M) {
  for (Index Row = 0; Row < M->Known.Rows; Row++) {
    double Size = checkRow(&M->Method, &M->Work, M->Known, Row).Size;
    double Least = Size < INFINITY ? allowanceFor(Size, M->Noise, Row) : 0;
    FOR_EACH_IN_ROW (Entry, M->Known, Row) {
      double Value = M->Method.Values[Entry];
      if (Value != 0 && !(fabs(Value) < Least) && !isShown(M, Row, M->Known.Indices[Entry]))
        stop("the pattern that was given for a sparse matrix lacks the entry in row %u and column "
             "%u, which is %g\n  cure: add it, or give no pattern",
             Row, M->Known.Indices[Entry], Value);
    }
  }
}

static Check compute(Matrix *M) {
  if (!M->IsPrepared)
    prepare(&M->Method, &M->Work, M->Known);
  M->IsPrepared = true;
  M->Work.Context.weights = M->Weights;
  return recover(&M->Method, &M->Work, M->Known, M->Noise);
}

/* No entry is missing, and both checks of one point have failed. Where a function is flat, all its
 * entries may be rounding errors, but those are small beside its results and the same each time. */
static void expectOnlyRounding(const Matrix *M, Check First, Check Second) {
  static const double OfEntries = 1e-3, OfResults = 1e-6;
  if (Second.Gap == INFINITY || !Second.Size || Second.Gap <= OfEntries * Second.Size)
    return;
  if (First.Gap != Second.Gap || First.Size != Second.Size)
    stop("the entries of a sparse matrix differ from run to run at one point\n"
         "  cure: make the function give the same results each time that it is called");
  double Largest = 1;
  for (Index At = 0; At < M->Work.Length; At++)
    Largest = fabs(M->Work.Results[At]) > Largest ? fabs(M->Work.Results[At]) : Largest;
  if (Second.Gap > OfResults * Largest)
    stop("the entries of a sparse matrix fail their check by %g, and none is missing\n"
         "  cure: look for a rule that is not linear in its tangents, for a Hessian that is not "
         "symmetric, or for a formula that loses most of its digits",
         Second.Gap);
}

int kinase_sparse_evaluate(Matrix *M, const double *Point) {
  goTo(M, Point);
  M->HasValues = M->HasResults = false;
  if (!M->IsSearched)
    widen(M);
  for (Check Worst = compute(M); Worst.Gap > 0;) {
    Check Earlier = Worst;
    bool HasGrown = widen(M);
    Worst = compute(M);
    if (!HasGrown) {
      expectOnlyRounding(M, Earlier, Worst);
      M->Noise = M->Noise ? M->Noise : ZEROS(Check, M->Work.Rows);
      noteNoise(&M->Method, &M->Work, M->Known, M->Noise);
      break;
    }
  }
  if (M->HasHidden)
    expectOnlyShown(M);
  bool HasChanged = !M->IsFamiliar;
  M->HasValues = M->HasResults = M->IsFamiliar = true;
  return HasChanged;
}

/* Results. */

static View *viewBy(Matrix *M, int Order) {
  View *Rows = &M->Shown[ByRows], *Own = &M->Shown[Order];
  if (Own->Entries.Starts)
    return Own;
  Own->From = ZEROS(Index, countOf(Rows->Entries));
  Own->Entries = transposed(Rows->Entries, Own->From);
  for (Index Entry = 0; Rows->From && Entry < countOf(Own->Entries); Entry++)
    Own->From[Entry] = Rows->From[Own->From[Entry]];
  return Own;
}

INLINE void writeIndex(void *Array, size_t Bytes, size_t At, Index Value) {
  if (Bytes == sizeof(int64_t))
    ((int64_t *)Array)[At] = Value;
  else
    ((int32_t *)Array)[At] = (int32_t)Value;
}

/* Values alone would be put to the wrong entries if the program had other indices. */
static void expectWritable(const Matrix *M, const View *V, bool WithIndices, bool WithValues,
                           size_t Room) {
  if (!M->IsSearched || (WithValues && !M->HasValues))
    stop("a sparse matrix is read before it has been evaluated\n"
         "  cure: evaluate it first, and again after you widen or set its pattern");
  if (!WithIndices && V->WasTold && !V->IsTold)
    stop(
        "a sparse matrix has gained the entry in row %u and column %u since its indices were read\n"
        "  cure: read them again, or first widen the pattern at points that take each branch",
        M->Newest.Row, M->Newest.Column);
  if (!WithIndices && !V->IsTold)
    stop("the values of a sparse matrix are read, but its indices never were\n"
         "  cure: read those once, as they are sorted");
  if (Room < countOf(V->Entries))
    stop("the argument 'room' for a sparse matrix is %zu, but it has %u entries\n"
         "  cure: take the size of the arrays from its count, after it has been evaluated",
         Room, countOf(V->Entries));
}

void kinase_sparse_write(Matrix *M, enum kinase_sparse_format Format, void *First,
                         size_t FirstBytes, void *Second, size_t SecondBytes, double *Values,
                         size_t Room) {
  View *V = viewBy(M, Format == KINASE_CSC ? ByColumns : ByRows);
  Pattern P = V->Entries;
  const char *Names[] = {Format == KINASE_TRIPLETS ? "rows" : "starts",
                         Format == KINASE_CSC ? "rows" : "columns"};
  expectWritable(M, V, First || Second || !countOf(P), Values, Room);
  if (First || Second) {
    expectGiven(First, Names[0]);
    expectIndexBytes(FirstBytes, Names[0]);
    if (countOf(P)) {
      expectGiven(Second, Names[1]);
      expectIndexBytes(SecondBytes, Names[1]);
    }
    for (Index Row = 0; Format != KINASE_TRIPLETS && Row <= P.Rows; Row++)
      writeIndex(First, FirstBytes, Row, P.Starts[Row]);
    for (Index Row = 0; Format == KINASE_TRIPLETS && Row < P.Rows; Row++)
      FOR_EACH_IN_ROW (Entry, P, Row)
        writeIndex(First, FirstBytes, Entry, Row);
    for (Index Entry = 0, Count = countOf(P); Entry < Count; Entry++)
      writeIndex(Second, SecondBytes, Entry, P.Indices[Entry]);
  }
  V->IsTold = V->IsTold || First || !countOf(P);
  if (Values && !V->From)
    memcpy(Values, M->Method.Values, countOf(P) * sizeof *Values);
  for (Index Entry = 0, Count = Values && V->From ? countOf(P) : 0; Entry < Count; Entry++)
    Values[Entry] = M->Method.Values[V->From[Entry]];
}
