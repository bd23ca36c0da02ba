// The out-of-line part of libstdc++'s std::map and std::set: a red-black tree.
//
// Each tree has a header node, which stands for `end()`. It is red, its parent is the root, whose
// parent it is in turn, and its children are the first and last nodes, or itself if there are none.
//
// Mirrored cases are written once, in terms of a side. The side chooses between two accesses and
// never computes an address, so that type analysis sees each field at a constant offset.

#include <stdbool.h>
#include <stddef.h>

typedef enum { Red, Black } Color;
typedef bool Side;
enum { Left, Right };

typedef struct TreeNode {
  Color color;
  struct TreeNode *parent, *left, *right;
} Node;

static Node *child(Node *node, Side side) { return side == Left ? node->left : node->right; }

static void set_child(Node *node, Side side, Node *new_child) {
  if (side == Left)
    node->left = new_child;
  else
    node->right = new_child;
  if (new_child)
    new_child->parent = node;
}

static Side side_of(Node *node) { return node->parent->right == node; }
static bool is_red(Node *node) { return node && node->color == Red; }

static Node *outermost(Node *node, Side side) {
  while (child(node, side))
    node = child(node, side);
  return node;
}

Node *tree_next(Node *node) {
  if (node->right)
    return outermost(node->right, Left);
  Node *above = node->parent;
  while (above->right == node) {
    node = above;
    above = node->parent;
  }
  // If the root is the last node, the climb has gone through the header and back to the root.
  return node->right == above ? node : above;
}

Node *tree_previous(Node *node) {
  bool is_header = node->color == Red && node->parent->parent == node;
  if (is_header)
    return node->right;
  if (node->left)
    return outermost(node->left, Right);
  while (node->parent->left == node)
    node = node->parent;
  return node->parent;
}

/// Hangs `heir`, which may be null, where `node` hangs.
static void replace(Node *node, Node *heir, Node *header) {
  if (header->parent != node) {
    set_child(node->parent, side_of(node), heir);
    return;
  }
  header->parent = heir;
  if (heir)
    heir->parent = header;
}

/// Moves `node` down to `side`, under its child from the other side.
static void rotate(Node *node, Side side, Node *header) {
  Node *riser = child(node, !side);
  replace(node, riser, header);
  set_child(node, !side, child(riser, side));
  set_child(riser, side, node);
}

/// Restores the rule that no red node has a red parent, which only `node` may break.
static void fix_double_red(Node *node, Node *header) {
  while (node != header->parent && is_red(node->parent)) {
    Node *parent = node->parent, *grandparent = parent->parent;
    Side side = side_of(parent);
    Node *uncle = child(grandparent, !side);
    grandparent->color = Red;
    if (is_red(uncle)) {
      parent->color = uncle->color = Black;
      node = grandparent;
      continue;
    }
    if (side_of(node) != side) {
      rotate(parent, side, header);
      parent = node;
    }
    parent->color = Black;
    rotate(grandparent, !side, header);
    break;
  }
  header->parent->color = Black;
}

void tree_insert(bool on_left, Node *node, Node *parent, Node *header) {
  node->color = Red;
  node->left = node->right = NULL;
  set_child(parent, on_left ? Left : Right, node);
  if (parent == header)
    header->parent = header->right = node;
  else if (on_left && parent == header->left)
    header->left = node;
  else if (!on_left && parent == header->right)
    header->right = node;
  fix_double_red(node, header);
}

/// Restores the rule that all paths have equally many black nodes, when those through `node`, a
/// child of `parent` that may be null, have one too few.
static void fix_missing_black(Node *node, Node *parent, Node *header) {
  while (node != header->parent && !is_red(node)) {
    Side side = parent->left != node;
    Node *sibling = child(parent, !side);
    if (is_red(sibling)) {
      sibling->color = Black;
      parent->color = Red;
      rotate(parent, side, header);
      sibling = child(parent, !side);
    }
    if (!is_red(sibling->left) && !is_red(sibling->right)) {
      sibling->color = Red;
      node = parent;
      parent = node->parent;
      continue;
    }
    if (!is_red(child(sibling, !side))) {
      rotate(sibling, !side, header);
      sibling = sibling->parent;
    }
    sibling->color = parent->color;
    parent->color = child(sibling, !side)->color = Black;
    rotate(parent, side, header);
    return;
  }
  if (node)
    node->color = Black;
}

/// Unlinks `node` and returns it.
Node *tree_erase(Node *node, Node *header) {
  if (node == header->left)
    header->left = node->right ? outermost(node->right, Left) : node->parent;
  if (node == header->right)
    header->right = node->left ? outermost(node->left, Right) : node->parent;

  // Only a node with at most one child can leave its place. If `node` has two, its successor
  // leaves instead, and then takes over the place and the colour of `node`.
  Node *leaver = node->left && node->right ? outermost(node->right, Left) : node;
  Node *orphan = leaver->left ? leaver->left : leaver->right;
  Node *parent = leaver->parent == node ? leaver : leaver->parent;
  Color lost = leaver->color;
  replace(leaver, orphan, header);
  if (leaver != node) {
    replace(node, leaver, header);
    set_child(leaver, Left, node->left);
    set_child(leaver, Right, node->right);
    leaver->color = node->color;
  }
  if (lost == Black)
    fix_missing_black(orphan, parent, header);
  return node;
}
