;; Go's arguments start at the stack pointer, and its results follow them. None of these calls or panics, so none pushes
;; its return address.
(module
  (memory 0)

  ;; memmove(to, from, n). Every load comes before any store, since the two may overlap.
  (func (export "runtime.memmove") (param $return i64) (param $sp i32) (result i32)
    (local $to i32) (local $from i32) (local $n i32) (local $to_end i32) (local $from_end i32)
    (local.set $to (i32.load offset=0 (local.get $sp)))
    (local.set $from (i32.load offset=8 (local.get $sp)))
    (local.set $n (i32.load offset=16 (local.get $sp)))
    (local.set $to_end (i32.add (local.get $to) (local.get $n)))
    (local.set $from_end (i32.add (local.get $from) (local.get $n)))
    (block $done
      (if (i32.le_u (local.get $n) (i32.const 16)) (then
        (if (i32.ge_u (local.get $n) (i32.const 8)) (then
          (i32.sub (local.get $to_end) (i32.const 8)) (i64.load (i32.sub (local.get $from_end) (i32.const 8)))
          (i64.store (local.get $to) (i64.load (local.get $from)))
          (i64.store)
          (br $done)))
        (if (i32.ge_u (local.get $n) (i32.const 4)) (then
          (i32.sub (local.get $to_end) (i32.const 4)) (i32.load (i32.sub (local.get $from_end) (i32.const 4)))
          (i32.store (local.get $to) (i32.load (local.get $from)))
          (i32.store)
          (br $done)))
        (if (i32.ge_u (local.get $n) (i32.const 2)) (then
          (i32.sub (local.get $to_end) (i32.const 2)) (i32.load16_u (i32.sub (local.get $from_end) (i32.const 2)))
          (i32.store16 (local.get $to) (i32.load16_u (local.get $from)))
          (i32.store16)
          (br $done)))
        (if (local.get $n) (then (i32.store8 (local.get $to) (i32.load8_u (local.get $from)))))
        (br $done)))
      (if (i32.le_u (local.get $n) (i32.const 32)) (then
        (i32.sub (local.get $to_end) (i32.const 16)) (v128.load (i32.sub (local.get $from_end) (i32.const 16)))
        (v128.store (local.get $to) (v128.load (local.get $from)))
        (v128.store)
        (br $done)))
      (if (i32.le_u (local.get $n) (i32.const 64)) (then
        (i32.sub (local.get $to_end) (i32.const 16)) (v128.load (i32.sub (local.get $from_end) (i32.const 16)))
        (i32.sub (local.get $to_end) (i32.const 32)) (v128.load (i32.sub (local.get $from_end) (i32.const 32)))
        (local.get $to) (v128.load offset=16 (local.get $from))
        (v128.store (local.get $to) (v128.load (local.get $from)))
        (v128.store offset=16) (v128.store) (v128.store)
        (br $done)))
      (memory.copy (local.get $to) (local.get $from) (local.get $n)))
    (local.get $sp))

  ;; memclrNoHeapPointers(at, n)
  (func (export "runtime.memclrNoHeapPointers") (param $return i64) (param $sp i32) (result i32)
    (local $at i32) (local $n i32) (local $end i32) (local $zero v128)
    (local.set $at (i32.load offset=0 (local.get $sp)))
    (local.set $n (i32.load offset=8 (local.get $sp)))
    (local.set $end (i32.add (local.get $at) (local.get $n)))
    (block $done
      (if (i32.le_u (i32.sub (local.get $n) (i32.const 8)) (i32.const 8)) (then
        (i64.store (local.get $at) (i64.const 0))
        (i64.store (i32.sub (local.get $end) (i32.const 8)) (i64.const 0))
        (br $done)))
      (if (i32.gt_u (i32.sub (local.get $n) (i32.const 16)) (i32.const 112)) (then
        (memory.fill (local.get $at) (i32.const 0) (local.get $n))
        (br $done)))
      (v128.store (local.get $at) (local.get $zero))
      (v128.store (i32.sub (local.get $end) (i32.const 16)) (local.get $zero))
      (br_if $done (i32.le_u (local.get $n) (i32.const 32)))
      (v128.store offset=16 (local.get $at) (local.get $zero))
      (v128.store (i32.sub (local.get $end) (i32.const 32)) (local.get $zero))
      (br_if $done (i32.le_u (local.get $n) (i32.const 64)))
      (v128.store offset=32 (local.get $at) (local.get $zero))
      (v128.store offset=48 (local.get $at) (local.get $zero))
      (v128.store (i32.sub (local.get $end) (i32.const 48)) (local.get $zero))
      (v128.store (i32.sub (local.get $end) (i32.const 64)) (local.get $zero)))
    (local.get $sp))

  ;; memequal(a, b, n) bool. Go's compares byte by byte.
  (func (export "runtime.memequal") (param $return i64) (param $sp i32) (result i32)
    (local $a i32) (local $b i32) (local $n i32)
    (local.set $a (i32.load offset=0 (local.get $sp)))
    (local.set $b (i32.load offset=8 (local.get $sp)))
    (local.set $n (i32.load offset=16 (local.get $sp)))
    (i32.store8 offset=24 (local.get $sp) (block $answer (result i32)
      (drop (br_if $answer (i32.const 1) (i32.eq (local.get $a) (local.get $b))))
      ;; From the end, so that the last step may overlap the one before.
      (if (i32.ge_u (local.get $n) (i32.const 8)) (then
        (loop $words
          (local.set $n (i32.sub (local.get $n) (i32.const 8)))
          (drop (br_if $answer (i32.const 0) (i64.ne
            (i64.load (i32.add (local.get $a) (local.get $n))) (i64.load (i32.add (local.get $b) (local.get $n))))))
          (br_if $words (i32.gt_u (local.get $n) (i32.const 8))))
        (br $answer (i64.eq (i64.load (local.get $a)) (i64.load (local.get $b))))))
      (if (i32.ge_u (local.get $n) (i32.const 4)) (then
        (local.set $n (i32.sub (local.get $n) (i32.const 4)))
        (br $answer (i32.and
          (i32.eq (i32.load (local.get $a)) (i32.load (local.get $b)))
          (i32.eq (i32.load (i32.add (local.get $a) (local.get $n))) (i32.load (i32.add (local.get $b) (local.get $n))))))))
      (loop $bytes (result i32)
        (drop (br_if $answer (i32.const 1) (i32.eqz (local.get $n))))
        (local.set $n (i32.sub (local.get $n) (i32.const 1)))
        (br_if $bytes (i32.eq
          (i32.load8_u (i32.add (local.get $a) (local.get $n))) (i32.load8_u (i32.add (local.get $b) (local.get $n)))))
        (i32.const 0))))
    (local.get $sp))

  ;; The sign of the first difference in n bytes. It has a signature of its own.
  (func (export "memcmp") (param $a i32) (param $b i32) (param $n i32) (result i32)
    (local $difference i32)
    (block $found (loop $words
      (br_if $found (i32.lt_u (local.get $n) (i32.const 8)))
      (br_if $found (i64.ne (i64.load (local.get $a)) (i64.load (local.get $b))))
      (local.set $a (i32.add (local.get $a) (i32.const 8)))
      (local.set $b (i32.add (local.get $b) (i32.const 8)))
      (local.set $n (i32.sub (local.get $n) (i32.const 8)))
      (br $words)))
    (block $done (loop $bytes
      (br_if $done (i32.eqz (local.get $n)))
      (br_if $done (local.tee $difference (i32.sub (i32.load8_u (local.get $a)) (i32.load8_u (local.get $b)))))
      (local.set $a (i32.add (local.get $a) (i32.const 1)))
      (local.set $b (i32.add (local.get $b) (i32.const 1)))
      (local.set $n (i32.sub (local.get $n) (i32.const 1)))
      (br $bytes)))
    (local.get $difference))

  ;; strhash(s *string, seed) hash, which has 32 bits in this release. The map's random seed is in both factors of each product.
  (func (export "runtime.strhash@26") (param $return i64) (param $sp i32) (result i32)
    (local $at i32) (local $n i32) (local $end i32) (local $seed i64) (local $key i64) (local $a i64) (local $b i64)
    (local.set $at (i32.load (i32.load (local.get $sp))))
    (local.set $n (i32.load offset=8 (i32.load (local.get $sp))))
    (local.set $end (i32.add (local.get $at) (local.get $n)))
    (local.set $seed (i64.xor (i64.load offset=8 (local.get $sp)) (i64.const 0x2d358dccaa6c78a5)))
    (local.set $key (i64.mul (i64.rotl (local.get $seed) (i64.const 29)) (i64.const 0x8bb84b93962eacc9)))
    (block $read
      (if (i32.ge_u (local.get $n) (i32.const 8)) (then
        (if (i32.gt_u (local.get $n) (i32.const 16)) (then
          (loop $pairs
            (local.set $seed (i64.xor (i64.mul_wide_u
              (i64.xor (i64.load (local.get $at)) (local.get $key))
              (i64.xor (i64.load offset=8 (local.get $at)) (local.get $seed)))))
            (local.set $at (i32.add (local.get $at) (i32.const 16)))
            (br_if $pairs (i32.gt_u (i32.sub (local.get $end) (local.get $at)) (i32.const 16))))
          (local.set $at (i32.sub (local.get $end) (i32.const 16)))))
        (local.set $a (i64.load (local.get $at)))
        (local.set $b (i64.load (i32.sub (local.get $end) (i32.const 8))))
        (br $read)))
      (if (i32.ge_u (local.get $n) (i32.const 4)) (then
        (local.set $a (i64.load32_u (local.get $at)))
        (local.set $b (i64.load32_u (i32.sub (local.get $end) (i32.const 4))))
        (br $read)))
      (br_if $read (i32.eqz (local.get $n)))
      (local.set $a (i64.or (i64.load8_u (local.get $at))
        (i64.shl (i64.load8_u (i32.add (local.get $at) (i32.shr_u (local.get $n) (i32.const 1)))) (i64.const 8))))
      (local.set $b (i64.load8_u (i32.sub (local.get $end) (i32.const 1)))))
    (i64.store offset=16 (local.get $sp) (i64.and (i64.const 0xffffffff) (i64.xor (i64.mul_wide_u
      (i64.xor (i64.mul_wide_u (i64.xor (local.get $a) (local.get $key)) (i64.xor (local.get $b) (local.get $seed))))
      (i64.xor (i64.extend_i32_u (local.get $n)) (i64.const 0x4b33a62ed433d4a3))))))
    (local.get $sp))

  ;; addMulVVWWasm(z, x, y, n) carry: z += x * y, over n words. Its callers give a multiple of four.
  (func (export "crypto_internal_fips140_bigmod.addMulVVWWasm") (param $return i64) (param $sp i32) (result i32)
    (local $z i32) (local $x i32) (local $end i32) (local $y i64) (local $carry i64)
    (local.set $z (i32.load offset=0 (local.get $sp)))
    (local.set $x (i32.load offset=8 (local.get $sp)))
    (local.set $y (i64.load offset=16 (local.get $sp)))
    (local.set $end (i32.add (local.get $x) (i32.shl (i32.load offset=24 (local.get $sp)) (i32.const 3))))
    (loop $words
      (local.get $z)
      (i64.add128 (i64.mul_wide_u (i64.load offset=0 (local.get $x)) (local.get $y)) (i64.load offset=0 (local.get $z)) (i64.const 0))
      (i64.add128 (local.get $carry) (i64.const 0)) (local.set $carry) (i64.store offset=0)
      (local.get $z)
      (i64.add128 (i64.mul_wide_u (i64.load offset=8 (local.get $x)) (local.get $y)) (i64.load offset=8 (local.get $z)) (i64.const 0))
      (i64.add128 (local.get $carry) (i64.const 0)) (local.set $carry) (i64.store offset=8)
      (local.get $z)
      (i64.add128 (i64.mul_wide_u (i64.load offset=16 (local.get $x)) (local.get $y)) (i64.load offset=16 (local.get $z)) (i64.const 0))
      (i64.add128 (local.get $carry) (i64.const 0)) (local.set $carry) (i64.store offset=16)
      (local.get $z)
      (i64.add128 (i64.mul_wide_u (i64.load offset=24 (local.get $x)) (local.get $y)) (i64.load offset=24 (local.get $z)) (i64.const 0))
      (i64.add128 (local.get $carry) (i64.const 0)) (local.set $carry) (i64.store offset=24)
      (local.set $z (i32.add (local.get $z) (i32.const 32)))
      (br_if $words (i32.ne (local.tee $x (i32.add (local.get $x) (i32.const 32))) (local.get $end))))
    (i64.store offset=32 (local.get $sp) (local.get $carry))
    (local.get $sp))

  ;; addMulVVWW_g(z, x, y []Word, m, a Word) carry: z = x + y * m + a.
  (func (export "math_big.addMulVVWW_g") (param $return i64) (param $sp i32) (result i32)
    (local $at i32) (local $end i32) (local $z i32) (local $x i32) (local $y i32) (local $m i64) (local $carry i64)
    (local.set $z (i32.load offset=0 (local.get $sp)))
    (local.set $end (i32.shl (i32.load offset=8 (local.get $sp)) (i32.const 3)))
    (local.set $x (i32.load offset=24 (local.get $sp)))
    (local.set $y (i32.load offset=48 (local.get $sp)))
    (local.set $m (i64.load offset=72 (local.get $sp)))
    (local.set $carry (i64.load offset=80 (local.get $sp)))
    (if (local.get $end) (then (loop $words
      (i32.add (local.get $z) (local.get $at))
      (i64.mul_wide_u (i64.load (i32.add (local.get $y) (local.get $at))) (local.get $m))
      (i64.add128 (i64.load (i32.add (local.get $x) (local.get $at))) (i64.const 0))
      (i64.add128 (local.get $carry) (i64.const 0)) (local.set $carry) (i64.store)
      (br_if $words (i32.ne (local.tee $at (i32.add (local.get $at) (i32.const 8))) (local.get $end))))))
    (i64.store offset=88 (local.get $sp) (local.get $carry))
    (local.get $sp)))
