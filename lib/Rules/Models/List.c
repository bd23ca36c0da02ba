// The out-of-line part of libstdc++'s std::list: a ring of nodes, one of which is the list's head.

typedef struct ListNode {
  struct ListNode *next, *previous;
} Node;

static void join(Node *left, Node *right) {
  left->next = right;
  right->previous = left;
}

void list_hook(Node *node, Node *position) {
  join(position->previous, node);
  join(node, position);
}

void list_unhook(Node *node) { join(node->previous, node->next); }

/// Moves the nodes from `first` up to `end` in front of `position`.
void list_transfer(Node *position, Node *first, Node *end) {
  if (position == end)
    return;
  Node *last = end->previous;
  join(first->previous, end);
  join(position->previous, first);
  join(last, position);
}

void list_reverse(Node *head) {
  Node *node = head;
  do {
    Node *next = node->next;
    node->next = node->previous;
    node->previous = next;
    node = next;
  } while (node != head);
}

/// Gives `head` the nodes from `first` to `last`, which belonged to `former`.
static void adopt(Node *head, Node *former, Node *first, Node *last) {
  if (first == former) {
    join(head, head);
    return;
  }
  join(head, first);
  join(last, head);
}

void list_swap(Node *a, Node *b) {
  Node *first = a->next, *last = a->previous;
  adopt(a, b, b->next, b->previous);
  adopt(b, a, first, last);
}
