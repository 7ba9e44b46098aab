// Paths, strings and a search tree of structures. -user percent=N gives the size.
int percent = 100;
usersetting();

struct node {
  int key;
  string label;
  pair[] points;
  node left, right;
}

node insert(node root, int key, pair[] points) {
  node copy = new node;
  if (root == null) {
    copy.key = key;
    copy.label = "node " + string(key);
    copy.points = points;
    return copy;
  }
  copy.key = root.key;
  copy.label = root.label;
  copy.points = root.points;
  copy.left = key < root.key ? insert(root.left, key, points) : root.left;
  copy.right = key < root.key ? root.right : insert(root.right, key, points);
  return copy;
}

real weigh(node root) {
  if (root == null) return 0;
  return length(root.label) + abs(sum(root.points)) + weigh(root.left) + weigh(root.right);
}

node root = null;
for (int i = 0; i < 250 * percent; ++i) {
  path curve = rotate(i) * ((0, 0)..(1, i % 5)..(3, 2)..(4, i % 3)..cycle);
  root = insert(root, i * 7919 % 100003, sequence(new pair(int k) { return point(curve, k / 8); }, 32));
}
write(weigh(root));
