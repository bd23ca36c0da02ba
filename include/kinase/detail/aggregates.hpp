// References to the members of an aggregate, for which C++17 has no direct way.
//
// An aggregate has as many members as the longest list of `{}` that initialises it, and a
// structured binding of that length names them. Overloads try the lengths from the longest down.
#ifndef KINASE_DETAIL_AGGREGATES_HPP
#define KINASE_DETAIL_AGGREGATES_HPP

#include <tuple>
#include <type_traits>

namespace kinase::detail {

inline constexpr int most_fields = 24;

template <int N> struct at_most : at_most<N - 1> {};
template <> struct at_most<0> {};

#define KINASE_FIELDS_1(X) X(1)
#define KINASE_FIELDS_2(X) KINASE_FIELDS_1(X), X(2)
#define KINASE_FIELDS_3(X) KINASE_FIELDS_2(X), X(3)
#define KINASE_FIELDS_4(X) KINASE_FIELDS_3(X), X(4)
#define KINASE_FIELDS_5(X) KINASE_FIELDS_4(X), X(5)
#define KINASE_FIELDS_6(X) KINASE_FIELDS_5(X), X(6)
#define KINASE_FIELDS_7(X) KINASE_FIELDS_6(X), X(7)
#define KINASE_FIELDS_8(X) KINASE_FIELDS_7(X), X(8)
#define KINASE_FIELDS_9(X) KINASE_FIELDS_8(X), X(9)
#define KINASE_FIELDS_10(X) KINASE_FIELDS_9(X), X(10)
#define KINASE_FIELDS_11(X) KINASE_FIELDS_10(X), X(11)
#define KINASE_FIELDS_12(X) KINASE_FIELDS_11(X), X(12)
#define KINASE_FIELDS_13(X) KINASE_FIELDS_12(X), X(13)
#define KINASE_FIELDS_14(X) KINASE_FIELDS_13(X), X(14)
#define KINASE_FIELDS_15(X) KINASE_FIELDS_14(X), X(15)
#define KINASE_FIELDS_16(X) KINASE_FIELDS_15(X), X(16)
#define KINASE_FIELDS_17(X) KINASE_FIELDS_16(X), X(17)
#define KINASE_FIELDS_18(X) KINASE_FIELDS_17(X), X(18)
#define KINASE_FIELDS_19(X) KINASE_FIELDS_18(X), X(19)
#define KINASE_FIELDS_20(X) KINASE_FIELDS_19(X), X(20)
#define KINASE_FIELDS_21(X) KINASE_FIELDS_20(X), X(21)
#define KINASE_FIELDS_22(X) KINASE_FIELDS_21(X), X(22)
#define KINASE_FIELDS_23(X) KINASE_FIELDS_22(X), X(23)
#define KINASE_FIELDS_24(X) KINASE_FIELDS_23(X), X(24)
#define KINASE_FIELDS_25(X) KINASE_FIELDS_24(X), X(25)
#define KINASE_BRACES(n)                                                                           \
  {                                                                                                \
  }
#define KINASE_NAME(n) field##n
#define KINASE_TIE(n)                                                                              \
  template <class T, class = decltype(T{KINASE_FIELDS_##n(KINASE_BRACES)})>                        \
  auto tie_fields(T &x, at_most<n>) {                                                              \
    auto &[KINASE_FIELDS_##n(KINASE_NAME)] = x;                                                    \
    return std::tie(KINASE_FIELDS_##n(KINASE_NAME));                                               \
  }

// clang-format off
KINASE_TIE(1) KINASE_TIE(2) KINASE_TIE(3) KINASE_TIE(4) KINASE_TIE(5) KINASE_TIE(6)
KINASE_TIE(7) KINASE_TIE(8) KINASE_TIE(9) KINASE_TIE(10) KINASE_TIE(11) KINASE_TIE(12)
KINASE_TIE(13) KINASE_TIE(14) KINASE_TIE(15) KINASE_TIE(16) KINASE_TIE(17) KINASE_TIE(18)
KINASE_TIE(19) KINASE_TIE(20) KINASE_TIE(21) KINASE_TIE(22) KINASE_TIE(23) KINASE_TIE(24)
    // clang-format on

    /// These two give `void`: for too many members, and for one that `{}` can't initialise.
    template <class T, class = decltype(T{KINASE_FIELDS_25(KINASE_BRACES)})>
    void tie_fields(T &, at_most<most_fields + 1>);
template <class T> void tie_fields(T &, at_most<0>);

template <class T> auto fields_of(T &x) { return tie_fields(x, at_most<most_fields + 1>()); }

/// A const field may as well be a reference to somebody else's constant.
template <class Fields> inline constexpr bool are_mutable = false;
template <class... T>
inline constexpr bool are_mutable<std::tuple<T &...>> = (!std::is_const_v<T> && ...);

template <class T> struct any_base_of {
  template <class Base,
            class = std::enable_if_t<std::is_base_of_v<Base, T> && !std::is_same_v<Base, T>>>
  operator Base() const;
};

/// Exists if the aggregate has a base, whose members a structured binding can't name with its own.
template <class T> using first_base = decltype(T{any_base_of<T>()});

} // namespace kinase::detail

#endif
