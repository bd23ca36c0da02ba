// A machine whose states jump to each other, so that its cycles have many entries and nest deeply.
#include "shapes.h"

#define STATE(k, next)                                                                             \
  state##k : a = 0.5 * sin(a) * b + *p;                                                            \
  p = p == x + 8 ? x : p + 1;                                                                      \
  if (k % 4 == 0)                                                                                  \
    b = cos(a);                                                                                    \
  if (k % 29 == 0)                                                                                 \
    for (int j = 0; j < n % 4; j++)                                                                \
      b = 0.5 * b + x[j];                                                                          \
  if (--n < 0)                                                                                     \
    return a * b;                                                                                  \
  if ((n * n + k) % 5 < 2)                                                                         \
    goto state##next;

static double machine(double *x, int n) {
  double a = x[0], b = x[1];
  const double *p = x;
  // clang-format off
  STATE(100, 130) STATE(101, 175) STATE(102, 169) STATE(103, 116) STATE(104, 147)
  STATE(105, 217) STATE(106, 177) STATE(107, 160) STATE(108, 180) STATE(109, 174)
  STATE(110, 108) STATE(111, 177) STATE(112, 101) STATE(113, 216) STATE(114, 207)
  STATE(115, 160) STATE(116, 133) STATE(117, 170) STATE(118, 129) STATE(119, 124)
  STATE(120, 191) STATE(121, 160) STATE(122, 169) STATE(123, 207) STATE(124, 170)
  STATE(125, 160) STATE(126, 150) STATE(127, 181) STATE(128, 210) STATE(129, 119)
  STATE(130, 129) STATE(131, 181) STATE(132, 119) STATE(133, 211) STATE(134, 218)
  STATE(135, 166) STATE(136, 149) STATE(137, 194) STATE(138, 101) STATE(139, 185)
  STATE(140, 199) STATE(141, 108) STATE(142, 120) STATE(143, 197) STATE(144, 175)
  STATE(145, 105) STATE(146, 138) STATE(147, 199) STATE(148, 103) STATE(149, 205)
  STATE(150, 210) STATE(151, 134) STATE(152, 160) STATE(153, 176) STATE(154, 192)
  STATE(155, 217) STATE(156, 212) STATE(157, 149) STATE(158, 191) STATE(159, 200)
  STATE(160, 217) STATE(161, 154) STATE(162, 150) STATE(163, 193) STATE(164, 202)
  STATE(165, 173) STATE(166, 156) STATE(167, 219) STATE(168, 117) STATE(169, 212)
  STATE(170, 146) STATE(171, 112) STATE(172, 104) STATE(173, 117) STATE(174, 163)
  STATE(175, 127) STATE(176, 133) STATE(177, 186) STATE(178, 155) STATE(179, 199)
  STATE(180, 180) STATE(181, 209) STATE(182, 138) STATE(183, 153) STATE(184, 164)
  STATE(185, 206) STATE(186, 149) STATE(187, 173) STATE(188, 144) STATE(189, 168)
  STATE(190, 174) STATE(191, 152) STATE(192, 174) STATE(193, 129) STATE(194, 215)
  STATE(195, 143) STATE(196, 187) STATE(197, 217) STATE(198, 218) STATE(199, 103)
  STATE(200, 209) STATE(201, 135) STATE(202, 177) STATE(203, 185) STATE(204, 189)
  STATE(205, 120) STATE(206, 189) STATE(207, 210) STATE(208, 141) STATE(209, 169)
  STATE(210, 215) STATE(211, 173) STATE(212, 172) STATE(213, 113) STATE(214, 191)
  STATE(215, 183) STATE(216, 127) STATE(217, 181) STATE(218, 206) STATE(219, 173)
      // clang-format on
      return a;
}

int main(void) {
  for (int n = 0; n < 300; n += 7)
    CHECK_BOTH_MODES(machine, n);
  return check_done();
}
