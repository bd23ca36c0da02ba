// The attributes that the front-end plugin adds to C and C++.
#ifndef KINASE_CLANG_ATTRIBUTES_H
#define KINASE_CLANG_ATTRIBUTES_H

namespace clang {
class Decl;
} // namespace clang

namespace kinase {

/// Whether the declaration is `enzyme_inactive`, as an attribute or an annotation.
bool isDeclaredInactive(const clang::Decl &D);

} // namespace kinase

#endif
