"""The real programs, and what each is asked to do."""

from collections.abc import Callable
from dataclasses import dataclass, field
from pathlib import Path

from tools.corpus.clients import nginx_client, redis_client


@dataclass(frozen=True)
class Case:
    name: str
    packages: str  # Debian packages, separated by spaces
    command: str  # split like a shell command; child processes inherit the preload
    script: str = ""  # written to the file "script", which is also stdin
    env: dict[str, str] = field(default_factory=dict)
    client: Callable[[Path], bytes] | None = None  # for a server that listens on "sock"
    program: str = ""  # what must be installed, if not the command's first word


# Runs twice: on the interpreter's own allocator and on plain malloc.
PYTHON_INDEX = """
import json
rows = json.load(open('../in/rows.json'))
index = {}
for r in rows:
    for t in r['tags']:
        index.setdefault(t, []).append((r['name'].upper(), r['id']))
print(json.dumps(sorted(index.items())))
"""

CASES: list[Case] = [
    # These hold 100 MB or more of live malloc heap.
    Case("python-malloc", "python3", "python3 script", PYTHON_INDEX, {"PYTHONMALLOC": "malloc"}),
    Case("perl", "perl", "perl script ../in/big.txt", script=r"""
while (<>) { my @w = split; push @{$h{$w[0]}}, {line => $., words => [@w[1..4]]} }
print "$_ ", join(',', map { $_->{words}[1] } @{$h{$_}}), "\n" for sort keys %h;
"""),
    Case("ruby", "ruby", "ruby script", script="""
rows = File.foreach('../in/big.txt').map { |l| [l * 4, l.upcase, l.split.first, l.size] }
rows.group_by { |r| r[2] }.sort.each { |k, v| puts "#{k} #{v.sum { |r| r[0].sum }}" }
"""),
    Case("lua", "lua5.4", "lua5.4 script", script="""
local function tree(d) if d == 0 then return {} end return {tree(d - 1), tree(d - 1)} end
local function size(t) return t[1] and 1 + size(t[1]) + size(t[2]) or 1 end
local keep = tree(19)
for i = 1, 40 do print(size(tree(14))) end
print(size(keep))
"""),
    Case("gawk", "gawk", "gawk -f script ../in/big.txt", script="""
{ pair[$1 " " $2]++; first[$1] = first[$1] " " $3 }
END { n = asorti(first, k); for (i = 1; i <= n; i++) print k[i], first[k[i]]; print length(pair) }
"""),
    Case("jq", "jq", "jq -c -f script ../in/rows.json",
         script="group_by(.pos.x)[] | {x: .[0].pos.x, tags: ([.[].tags[]] | unique)}"),
    Case("sqlite", "sqlite3", "sqlite3 -bail :memory:", script="""
create table t(id integer primary key, k text, body text);
with recursive c(i) as (select 1 union all select i + 1 from c where i < 300000)
  insert into t select i, hex(i * 7919 % 50021), printf('%400d', i) from c;
create index by_k on t(k);
delete from t where id % 5 = 0;
select k, count(*), group_concat(trim(body)) from t group by k;
"""),
    Case("xmllint", "libxml2-utils", "xmllint --c14n ../in/items.xml ../in/items.xml"),
    Case("redis", "redis-server", "redis-server --port 0 --unixsocket sock --save '' --dir .",
         client=redis_client),
    # These touch less, or keep most of their data outside malloc.
    Case("python", "python3", "python3 script", PYTHON_INDEX),
    Case("python-threads", "python3", "python3 script", script="""
import concurrent.futures, hashlib, re, zlib
lines = open('../in/big.txt').readlines()
def work(i):
    chunks = [''.join(lines[j:j + 20]) for j in range(i, i + 5000, 20)]
    packed = [zlib.compress(re.sub('[aeiou]+', '_', c).encode(), 1) for c in chunks]
    return hashlib.sha256(b''.join(map(zlib.decompress, packed))).hexdigest()
with concurrent.futures.ThreadPoolExecutor(4) as pool:
    print(*pool.map(work, range(0, 150000, 5000)))
"""),
    Case("guile", "guile-3.0", "guile --no-auto-compile script", script="""
(define h (make-hash-table))
(do ((i 0 (+ i 1))) ((= i 400000))
  (hash-set! h (number->string (modulo (* i 7919) 50021)) (expt 7 (modulo i 400))))
(display (hash-fold (lambda (k v sum) (+ v sum)) 0 h))
"""),
    Case("java", "default-jdk-headless", "java -Xmx512m -XX:-UsePerfData --source 11 script",
         script="""
import java.nio.file.*;
import java.util.*;
import java.util.stream.*;
public class Count {
    public static void main(String[] args) throws Exception {
        Map<String, Long> counts = Files.readAllLines(Path.of("../in/small.txt")).parallelStream()
            .flatMap(l -> Arrays.stream(l.split(" ")))
            .collect(Collectors.groupingBy(w -> w, TreeMap::new, Collectors.counting()));
        System.out.println(counts);
    }
}
"""),
    Case("bash", "bash", "bash script", script="""
declare -A seen
while read -r a b rest; do seen[$a]+="${b^^} ${rest// /,};"; done < ../in/small.txt
for i in {1..100}; do echo "$(printf %x "$i")"; done
for k in "${!seen[@]}"; do echo "$k ${seen[$k]}"; done
"""),
    Case("sed", "sed", r"sed -E 's/(\w+) (\w+)/\2 \U\1/g; /([a-z])\1/d' ../in/small.txt"),
    Case("bc", "bc", "bc -l", script="scale = 1300; 4 * a(1); e(1)\n"),
    Case("git", "git", "sh -e script", program="git", script="""
git init -q -b main .
git fast-import --quiet < ../in/commits.fi
git -c pack.threads=2 repack -adfq
git log -p main
git blame main -- d0/f0
"""),
    Case("gcc", "gcc", "gcc -O2 -S -o - ../in/code.c"),
    Case("g++", "g++", "g++ -O2 -S -o - -x c++ script", script="""
#include <algorithm>
#include <map>
#include <sstream>
#include <vector>
std::string f(std::map<std::string, std::vector<int>> m) {
    std::ostringstream out;
    for (auto &p : m) { std::stable_sort(p.second.begin(), p.second.end()); out << p.first; }
    return out.str();
}
"""),
    Case("make", "make", "make -s -f ../in/rules.mk"),
    Case("bison", "bison", "bison -Wnone -o /dev/stdout ../in/grammar.y"),
    Case("dot", "graphviz", "dot -Tplain ../in/graph.dot"),
    Case("sort", "coreutils", "sort --parallel=2 -S 200M -k2 ../in/big.txt ../in/big.txt"),
    Case("xz", "xz-utils", "xz -T2 -6 --block-size=1MiB -c ../in/small.txt"),
    Case("tar", "tar gzip", "sh -e script", program="tar", script="""
mkdir tree
split -l 10 -a 3 ../in/small.txt tree/
tar --sort=name --mtime=@0 --format=posix --pax-option=delete=atime,delete=ctime -czf t.tgz tree
tar -tvzf t.tgz
tar -xOzf t.tgz
"""),
    Case("openssl", "openssl", "openssl kdf -keylen 64 -kdfopt digest:SHA256 -kdfopt pass:p"
         " -kdfopt salt:s -kdfopt iter:1500000 PBKDF2"),
    Case("nginx", "nginx", "nginx -p . -e stderr -c script", client=nginx_client, script="""
daemon off; user root; worker_processes 2; pid pid;
events {}
http {
  access_log off;
  client_body_temp_path tmp; proxy_temp_path tmp; fastcgi_temp_path tmp;
  uwsgi_temp_path tmp; scgi_temp_path tmp;
  server {
    listen unix:sock;
    location ~ ^/echo/(.*) { return 200 "item $1 for $host"; }
    location /proxy/ { proxy_pass http://unix:sock:/echo/; sub_filter item row; }
    sub_filter_types *;
  }
}
"""),
]
