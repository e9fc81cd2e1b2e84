"""A hand-written kernel with roles and an aref."""

import pytest
from ml_dtypes import bfloat16

import tilewright as tw
from samples import assert_equal, integers, poisoned, wide

MATMUL = """
!rows = !tile.array<?x?xbf16, contiguous = 1, aligned>
!result = !tile.array<?x?xf32, contiguous = 1, aligned>
!ring = !tile.aref<tensor<128x64xbf16>, tensor<64x128xbf16>>

func.func @matmul(%a: !rows {tile.name = "a"}, %b: !rows {tile.name = "b"}, %c: !result {tile.name = "c"})
    attributes {tile.narrow, tile.disjoint} {
  %c0 = arith.constant 0 : i64
  %c64 = arith.constant 64 : i64
  %c127 = arith.constant 127 : i64
  %c128 = arith.constant 128 : i64
  %zero = arith.constant dense<0.0> : tensor<128x128xf32>
  %m = tile.dim %c, 0 : !result
  %n = tile.dim %c, 1 : !result
  %depth = tile.dim %a, 1 : !rows
  %m_up = arith.addi %m, %c127 : i64
  %items = tile.floordiv %m_up, %c128 : i64
  tile.grid (%i) in (%items) {
    %row = arith.muli %i, %c128 : i64
    %ring = tile.aref.create depth 2 : !ring
    tile.roles {
      tile.role "producer" warps 4 {
        scf.for %k = %c0 to %depth step %c64 : i64 {
          %x = tile.load %a[span(%row, 128, %m), span(%k, 64, %depth)] : !rows -> tensor<128x64xbf16>
          %y = tile.load %b[span(%k, 64, %depth), span(%c0, 128, %n)] : !rows -> tensor<64x128xbf16>
          tile.aref.put %ring, %x, %y : !ring
        }
      }
      tile.role "consumer" warps 8 {
        %sum = scf.for %k = %c0 to %depth step %c64 iter_args(%acc = %zero) -> tensor<128x128xf32> : i64 {
          %loan, %x, %y = tile.aref.get %ring : !ring
          %next = tile.matmul %x, %y, %acc : tensor<128x64xbf16>, tensor<64x128xbf16> -> tensor<128x128xf32>
          tile.aref.consumed %ring, %loan : !ring
          scf.yield %next : tensor<128x128xf32>
        }
        tile.store %sum, %c[span(%row, 128, %m), span(%c0, 128, %n)] : tensor<128x128xf32> -> !result
      }
    }
  }
  return
}
"""


@pytest.mark.parametrize("depth", [0, 64, 200])
def test_roles_and_arefs(device, depth):
    a, b, c = integers((200, depth), bfloat16), integers((depth, 104), bfloat16), poisoned((200, 104))
    device.run(tw.from_ir(MATMUL), a, b, c)
    assert_equal(c, wide(a) @ wide(b))


def test_arguments_must_have_the_facts_that_their_types_state(device):
    a = integers((64, 64), bfloat16)
    with pytest.raises(ValueError, match="argument 'b' must have stride 1 on axis 1"):
        device.run(tw.from_ir(MATMUL), a, a.T, poisoned((64, 64)))


def test_bad_ir_is_a_located_error():
    with pytest.raises(tw.CompileError, match=r":\d+:\d+: error: .*undeclared"):
        tw.from_ir(MATMUL.replace("%row = ", "%other = "))
