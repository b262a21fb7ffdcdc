# The corners of HCL's native syntax. It means nothing to Terraform.
// another comment
/* and one
   of two lines */
empty {}
one-line "a" b "c\u00e9" { x = y.z }
größe = straße.länge
nested {
  inner /* here too */ "label" {
    numbers  = [0, 1.5, 1e3, 2E-2, -1, 007]
    escapes  = "\n\r\t\"\\ \u00e9 \U0001F600 $${a} %%{b} $ % $$ %% $$${c} 100%"
    hash     = "# not // a /* comment" # but this is
    wrapped  = "${a.b}"
    mixed    = "x${a.b}y${"${c[0]}z"}"
    trimmed  = "a ${~ b ~} c"
    spanning = "${
      a.b
    }-"
    directives = "%{if a}b%{else}${c}%{endif}%{~for k, v in d.e~} ${k}${v.f}${g} %{endfor}"
  }
}
heredoc = <<EOT
  kept "as" is \n $${a}
  EOT, but not alone
EOT
indented = <<-EOT
    one

      two
    three
  EOT
nothing = <<E-1
E-1
nested_heredoc = [<<A
${join("", [<<B
  ${b.c}
B
])}A
A
, d]
traversals = [a.b[0].c, a["b"].c, a.0.b, a[b.c].d, (a.b).c, a[true], a.for.in, a-b.c-d]
splats     = [a.*.b.0[c], a[*].b[c.d].e[*].f, a.b.*, a[*]]
calls = [f(), f(a, b,), f(a...), provider::p::f(a), f(
  a, # comment
  b
)]
operators = !a && -b.c < 2 || d % 2 == e / f * (g
  - h) != i >= j
choice  = a ? b ? c : d : e ? f : g
colons  = a ? b:c
loops   = [for k, v in k.all : v.x[k] if v.y != z]
grouped = {
  for v in a :
  v.key => [for w in v.list : "${w}${u}"]...
  if v.on
}
object = {
  a = 1, b : 2,
  "c" = d
  (e) = f, "${g}" = h
  null = i
  true = j
  if = k

  1 = { l = [
    m,
  ] }
}
format  = formats.for_each
last    = a
