//! The stacks that guests run on. Each suspended task keeps one, so they count against its instance's memory.

use std::ops::Range;
use std::ptr::null_mut;

use rustix::mm::{MapFlags, MprotectFlags, ProtFlags, mmap_anonymous, mprotect, munmap};
use wasmtime::{Result, StackCreator, StackMemory};

use crate::limits::StackShare;

/// A whole number of pages on every system.
const GUARD: usize = 1 << 16;

pub(crate) struct Stacks;

struct Stack {
    /// With the guard at its start.
    mapping: Range<usize>,
    _share: StackShare,
}

// SAFETY: each stack is a new mapping of zeroed pages that nothing else uses, with a guard below it.
unsafe impl StackCreator for Stacks {
    fn new_stack(&self, size: usize, _: bool) -> Result<Box<dyn StackMemory>> {
        let (_share, length) = (StackShare::take()?, size.next_multiple_of(GUARD) + GUARD);
        // SAFETY: the first call maps unused addresses, and the second changes only those.
        unsafe {
            let start = mmap_anonymous(null_mut(), length, ProtFlags::READ | ProtFlags::WRITE, MapFlags::PRIVATE)?;
            let stack = Stack { mapping: start as usize..start as usize + length, _share };
            mprotect(start, GUARD, MprotectFlags::empty())?;
            Ok(Box::new(stack))
        }
    }
}

// SAFETY: as above, and the mapping lasts as long as the value.
unsafe impl StackMemory for Stack {
    fn top(&self) -> *mut u8 {
        self.mapping.end as *mut u8
    }

    fn range(&self) -> Range<usize> {
        self.mapping.start + GUARD..self.mapping.end
    }

    fn guard_range(&self) -> Range<*mut u8> {
        self.mapping.start as *mut u8..(self.mapping.start + GUARD) as *mut u8
    }
}

impl Drop for Stack {
    fn drop(&mut self) {
        // SAFETY: wasmtime drops a stack only once nothing runs on it.
        _ = unsafe { munmap(self.mapping.start as *mut _, self.mapping.len()) };
    }
}

#[cfg(test)]
mod tests {
    use wasmtime::component::{Component, Linker};

    use crate::engine;
    use crate::limits::{Exceeded, Memory};

    /// Its `run` starts 40 tasks, each of which blocks for ever on a stack of its own.
    fn hoarder() -> Vec<u8> {
        let each = |text: &str| (0..40).map(|number| text.replace('N', &number.to_string())).collect::<String>();
        let waits = r#"(component $waits
            (core module $memory (memory (export "m") 1)) (core instance $memory (instantiate $memory))
            (core func $new (canon waitable-set.new))
            (core func $wait (canon waitable-set.wait (memory (core memory $memory "m"))))
            (core module $code
              (import "" "new" (func $new (result i32))) (import "" "wait" (func $wait (param i32 i32) (result i32)))
              (func (export "run") (drop (call $wait (call $new) (i32.const 0)))))
            (core instance $code
              (instantiate $code (with "" (instance (export "new" (func $new)) (export "wait" (func $wait))))))
            (func (export "run") async (canon lift (core func $code "run"))))"#;
        let text = format!(
            r#"(component {waits}
              (component $starts {} (core module $code {} (func (export "run") {}))
                (core instance $code (instantiate $code (with "" (instance {}))))
                (func (export "run") async (canon lift (core func $code "run"))))
              {} (instance $all (instantiate $starts {})) (export "run" (func $all "run")))"#,
            each(r#"(import "fN" (func $fN async)) (core func $lN (canon lower (func $fN) async))"#),
            each(r#"(import "" "fN" (func $fN (result i32)))"#),
            each("(drop (call $fN))"),
            each(r#"(export "fN" (func $lN))"#),
            each("(instance $wN (instantiate $waits))"),
            each(r#"(with "fN" (func $wN "run"))"#),
        );
        wat::parse_str(text).unwrap()
    }

    #[tokio::test]
    async fn those_of_suspended_tasks_count_as_memory() {
        let component = Component::new(engine::get().unwrap(), hoarder()).unwrap();
        for (limit, fits) in [(400 << 20, true), (200 << 20, false)] {
            let memory = Memory::new(limit);
            let mut store = engine::new_store(memory.clone(), |memory| memory).unwrap();
            store.set_epoch_deadline(u32::MAX.into());
            let run = async {
                let instance = Linker::new(component.engine()).instantiate_async(&mut store, &component).await?;
                instance.get_typed_func::<(), ()>(&mut store, "run")?.call_async(&mut store, ()).await
            };
            match memory.pay_for_stacks(run).await {
                Ok(()) => assert!(fits),
                Err(error) => assert!(!fits && matches!(error.downcast_ref(), Some(Exceeded::Memory(_))), "{error:?}"),
            }
        }
    }
}
