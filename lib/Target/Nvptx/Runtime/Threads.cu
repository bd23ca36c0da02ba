// What the lanes of a warp do together, and how one of them stops the kernel.
#include "Device.h"

namespace {

constexpr unsigned WholeWarp = ~0U;
constexpr int WarpSize = 32, LastLane = WarpSize - 1;

/// A shuffle, with PTX's operands `b` and `c`.
struct Route {
  enum Kind { Index, Up, Down, Butterfly } Mode;
  unsigned Mask;
  int B, C;

  /// The warp lane whose value `Lane` takes.
  INLINE int sourceOf(int Lane) const {
    int Step = B & LastLane, Segment = C >> 8 & LastLane;
    int Limit = (Lane & Segment) | (C & LastLane & ~Segment);
    int Source = Mode == Up          ? Lane - Step
                 : Mode == Down      ? Lane + Step
                 : Mode == Butterfly ? Lane ^ Step
                                     : (Lane & Segment) | (Step & ~Segment);
    return (Mode == Up ? Source >= Limit : Source <= Limit) ? Source : Lane;
  }

  INLINE int shuffle(int V) const {
    return Mode == Up          ? __nvvm_shfl_sync_up_i32(Mask, V, B, C)
           : Mode == Down      ? __nvvm_shfl_sync_down_i32(Mask, V, B, C)
           : Mode == Butterfly ? __nvvm_shfl_sync_bfly_i32(Mask, V, B, C)
                               : __nvvm_shfl_sync_idx_i32(Mask, V, B, C);
  }

  INLINE float shuffle(float V) const {
    return __builtin_bit_cast(float, shuffle(__builtin_bit_cast(int, V)));
  }

  INLINE double shuffle(double V) const {
    auto Bits = __builtin_bit_cast(Size, V);
    auto Half = [&](int Shift) {
      return Size{static_cast<unsigned>(shuffle(static_cast<int>(Bits >> Shift)))} << Shift;
    };
    Size Low = Half(0);
    return __builtin_bit_cast(double, Low | Half(32));
  }
};

INLINE int lane() { return __nvvm_read_ptx_sreg_laneid(); }
INLINE int lowest(unsigned Lanes) { return __builtin_ctz(Lanes); }

template <class T> INLINE T readLane(unsigned Mask, T V, int Lane) {
  return Route{Route::Index, Mask, Lane, LastLane}.shuffle(V);
}

/// `Peers` parts the warp lanes of `Mask` into groups, and the lowest lane of each gets its sum.
/// Each round adds the sum of the next peer, and then skips to that one's next.
template <class T> INLINE T sumOverPeers(unsigned Mask, unsigned Peers, T V) {
  if (Peers == WholeWarp) {
    for (int Step = WarpSize / 2; Step > 0; Step /= 2)
      V += Route{Route::Butterfly, WholeWarp, Step, LastLane}.shuffle(V);
    return V;
  }
  unsigned Higher = Peers & (~1U << lane());
  int Next = Higher ? lowest(Higher) : -1;
  while (__nvvm_vote_any_sync(Mask, Next >= 0)) {
    int From = Next >= 0 ? Next : lane();
    T Other = readLane(Mask, V, From);
    V += Next >= 0 ? Other : 0;
    Next = readLane(Mask, Next, From);
  }
  return V;
}

/// The sum of `V` over the warp lanes that took this lane's value. Lanes that the mask names but
/// that don't exist, or have left the kernel, took nothing.
template <class T> INLINE T transpose(Route R, T V, bool KnownUniform, bool HasMatch) {
  unsigned Present = __nvvm_vote_ballot_sync(R.Mask, true);
  int Lane = lane(), Source = R.sourceOf(Lane), Key = R.C << 5 | (R.B & LastLane);
  if ((R.Mode == Route::Index && !HasMatch) ||
      (!KnownUniform &&
       !__nvvm_vote_all_sync(R.Mask, Key == readLane(R.Mask, Key, lowest(Present))))) {
    T Sum = 0;
    for (unsigned Rest = Present; Rest; Rest &= Rest - 1) {
      T Other = readLane(R.Mask, V, lowest(Rest));
      Sum += readLane(R.Mask, Source, lowest(Rest)) == Lane ? Other : 0;
    }
    return Sum;
  }
  if (R.Mode == Route::Index && HasMatch) {
    unsigned Peers = __nvvm_match_any_sync_i32(R.Mask, Source);
    T Sum = readLane(R.Mask, sumOverPeers(R.Mask, Peers, V), lowest(Peers));
    return Source == Lane ? Sum : 0;
  }
  int Step = R.B & LastLane;
  int Taker = LastLane & (R.Mode == Route::Up     ? Lane + Step
                          : R.Mode == Route::Down ? Lane - Step
                                                  : Lane ^ Step);
  bool Taken = Taker != Lane && (Present >> Taker & 1) && R.sourceOf(Taker) == Lane;
  T Other = readLane(R.Mask, V, Taken ? Taker : Lane);
  return (Taken ? Other : 0) + (Source == Lane ? V : 0);
}

/// Warp lanes that arrive together with one address make one atomic addition between them.
template <class T> INLINE void addByWarp(T *Address, T V, bool KnownSame) {
  unsigned Mask = __nvvm_activemask();
  unsigned Peers =
      KnownSame ? Mask : __nvvm_match_any_sync_i64(Mask, reinterpret_cast<long>(Address));
  T Sum = sumOverPeers(Mask, Peers, V);
  if (lane() == lowest(Peers))
    __scoped_atomic_fetch_add(Address, Sum, __ATOMIC_RELAXED, __MEMORY_SCOPE_DEVICE);
}

} // namespace

extern "C" {

INLINE void kinase_fail_if(int Condition, const char *Message) {
  if (Condition)
    __assertfail(Message, "kinase", 0, "", 1);
}

/// A GPU has no memory of any length to spare.
INLINE void *kinase_spare_if(int Condition, int) {
  kinase_fail_if(Condition, "kinase: the device has no zeros to stand for a missing shadow\n"
                            "  cure: pass a shadow for that memory\n");
  return nullptr;
}

INLINE int kinase_shuffle(int V, Route::Kind Mode, unsigned Mask, int B, int C) {
  return Route{Mode, Mask, B, C}.shuffle(V);
}

INLINE float kinase_transpose_float(float V, Route::Kind Mode, unsigned Mask, int B, int C,
                                    int KnownUniform, int HasMatch) {
  return transpose({Mode, Mask, B, C}, V, KnownUniform, HasMatch);
}

INLINE double kinase_transpose_double(double V, Route::Kind Mode, unsigned Mask, int B, int C,
                                      int KnownUniform, int HasMatch) {
  return transpose({Mode, Mask, B, C}, V, KnownUniform, HasMatch);
}

INLINE void kinase_add_by_warp_float(float *Address, float V, int KnownSame) {
  addByWarp(Address, V, KnownSame);
}

INLINE void kinase_add_by_warp_double(double *Address, double V, int KnownSame) {
  addByWarp(Address, V, KnownSame);
}

} // extern "C"
