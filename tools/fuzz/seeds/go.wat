;; The shapes that Go's linker writes.
(module
  (type (func (param i32) (result i32)))
  (table 4101 funcref)
  (memory 1)
  (global (mut i32) (i32.const 0))
  (elem (i32.const 4096) $runtime.deferreturn $runtime.sigpanic $runtime.memmove $example.com_a.jumps $example.com_a.loops)
  (func $runtime.deferreturn (type 0) (local i32) global.get 0 local.set 1 local.get 1 i32.const 8 i32.add local.tee 1 global.set 0 i32.const 0 return unreachable)
  (func $runtime.sigpanic (type 0) (local i32) global.get 0 local.set 1 unreachable)
  (func $runtime.memmove (type 0) (local i32) global.get 0 local.set 1 local.get 1 i32.const 8 i32.add local.tee 1 global.set 0 i32.const 0 return unreachable)
  (func $example.com_a.jumps (type 0) (local i32)
    global.get 0 local.set 1 i32.const 0 call $runtime.memmove global.get 0 local.set 1 return unreachable)
  (func $foreign (param i64) i32.const 0 i32.const 4100 call_indirect (type 0) drop)
  (func $example.com_a.loops (type 0) (local i32 i64)
    global.get 0 local.set 1
    block loop block block block block local.get 0 br_table 0 1 2 3 end
      local.get 1 i64.extend_i32_u i64.const 8 i64.add i32.wrap_i64 local.get 2 i64.store
      local.get 1 local.get 1 i32.const 40 memory.copy
    end
      local.get 2 i64.eqz if
      local.get 1 i32.const 8 i32.sub local.tee 1 global.set 0
      local.get 1 i64.const 268697601 i64.store
      i32.const 0 call $runtime.sigpanic global.get 0 local.set 1 br_if 4 end
      local.get 2
      local.get 1 i32.const 8 i32.sub local.tee 1 global.set 0
      local.get 1 i64.const 268697602 i64.store
      i64.const 16 i64.shr_u i32.wrap_i64 local.set 0 i32.const 0 local.get 0 call_indirect (type 0) global.get 0 local.set 1 br_if 3
    end
      local.get 2 i64.const 1 i64.lt_u i32.eqz if i32.const 1 local.set 0 br 2 end
      local.get 1 i32.const 8 i32.sub local.tee 1 global.set 0
      local.get 1 i64.const 268697603 i64.store
      i32.const 0 call $runtime.deferreturn global.get 0 local.set 1 br_if 2
    end
      local.get 1 i32.const 8 i32.add local.tee 1 global.set 0 i32.const 0 return
    end unreachable end i32.const 1))
