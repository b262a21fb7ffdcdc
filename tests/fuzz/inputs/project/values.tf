variable "v" {
  type     = object({ a = optional(set(string), ["k"]), n = number, m = map(bool) })
  default  = { n = "3", m = { k = "true" } }
  nullable = false
}
variable "u" {}
locals {
  ips  = flatten([vm.a[*].ip, compact(split(",", "a,,b")), var.u ? [] : keys(var.v.m)])
  by   = merge({ for i, v in vm.a : "${v.ip}-" => v... if i < 2 }, var.u, zipmap(["x"], [1]))
  text = format("%s%02d", replace(lower("A.b"), ".", "-"), length(range(var.v.n)) % 2)
}
resource "vm" "a" {
  count = var.v.n
  name  = [slice(sort(local.ips), 0, 1), join("", distinct(local.ips)), one(values(local.by))]
  connection { host = element(concat(local.ips, [self.ip]), count.index) }
  provisioner "file" {}
}
resource "null_resource" "a" {
  for_each = toset(vm.a.*.ip)
  triggers = { host = base64encode(jsonencode({ at = each.value })) }
  provisioner "remote-exec" {
    connection { host = jsondecode(base64decode(self.triggers.host)).at }
  }
}
module "m" {
  source = "./"
  count  = 1
  u      = coalescelist(var.u, [contains(local.ips, "k")])
}
provider "k" {
  host = try(module.m[0].o, coalesce(lookup(local.by, "x", null), file(local.text)))
  dynamic "exec" {
    for_each = var.v.a
    content { args = [exec.key, "%{for x in local.ips}${x}%{endfor}"] }
  }
}
provider "k" {
  alias    = "a"
  for_each = var.v.m
  host     = each.value ? data.terraform_remote_state.r.outputs.a[0] : path.module
}
data "terraform_remote_state" "r" {}
output "o" { value = can(local.by.y) || !var.u ? local.by : vm.a[var.u] }
