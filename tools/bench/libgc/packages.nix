# A package set in the manner of Nixpkgs: a fixed point, overlays, and much merging and joining.
{ percent }:
with builtins;
let
  count = 180 * percent;
  name = i: "package-${toString i}";
  package = self: i: rec {
    pname = name i;
    version = "${toString (i / 100)}.${toString (bitAnd i 15)}";
    inputs = map (k: self.${name (i * k / 7)}) (genList (k: k) 6);
    flags = concatMap (input: [ "-I${input.pname}/include" "-L${input.pname}/lib" ]) inputs;
    meta = listToAttrs (genList (k: { name = "key${toString k}"; value = k * i; }) 12);
    script = concatStringsSep " " (sort lessThan flags) + toJSON meta;
  };
  base = self: listToAttrs (genList (i: { name = name i; value = package self i; }) count);
  overlay = round: set: mapAttrs (_: old: old // {
    script = replaceStrings [ "lib" ] [ "lib${toString round}" ] old.script;
    meta = old.meta // { inherit round; };
  }) set;
  variant = round: let set = overlay round (base set); in set;
  weigh = set: foldl' (sum: each: sum + stringLength each.script + each.meta.round) 0 (attrValues set);
  kept = variant 0;
in
foldl' (sum: round: sum + weigh (variant round)) (weigh kept) (genList (k: k + 1) 4) + weigh kept
