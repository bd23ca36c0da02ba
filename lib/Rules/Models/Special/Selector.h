// The integer operand of the scalar rule `special`. It names a kernel, and counts how often that is
// differentiated by each of its operands.
#ifndef KINASE_RULES_MODELS_SPECIAL_SELECTOR_H
#define KINASE_RULES_MODELS_SPECIAL_SELECTOR_H

namespace kinase::selector {

inline constexpr unsigned MostOperands = 4, BitsPerOrder = 5;

/// What one more differentiation by the operand adds to a selector.
constexpr int stepBy(unsigned Operand) { return 1 << (BitsPerOrder * Operand); }
constexpr unsigned orderBy(int Selector, unsigned Operand) {
  return Selector / stepBy(Operand) % stepBy(1);
}

constexpr int ofKernel(unsigned Index) { return static_cast<int>(Index) * stepBy(MostOperands); }
constexpr unsigned kernelOf(int Selector) { return Selector / stepBy(MostOperands); }

} // namespace kinase::selector

#endif
