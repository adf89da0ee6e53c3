fn main() -> anyhow::Result<()> {
    let cache = toolchain::Cache::of_user()?;
    let m = harness::Manifest::read("targets/rocket/target.yaml".as_ref())?;
    let core = m.build(harness::Instrumentation::Coverage, &Default::default(), &cache)?;
    for l in &core.model.modules {
        println!(
            "{} mux {} {:?}",
            l.name,
            l.mux_points(),
            l.bitmaps.iter().map(|b| format!("{}:{}", b.instance, b.index_bits)).collect::<Vec<_>>()
        );
    }
    let mut h = harness::Harness::new(&core)?;
    for f in std::env::args().skip(1) {
        let i = corpus::TestCase::read(f.as_ref(), Default::default())?.image(&core.profile)?;
        let v = h.run(&i);
        println!(
            "{f} {:?} {:?} {} {:x?}",
            v.end,
            v.cycles,
            v.retired,
            v.mismatches.iter().map(|m| (m.kind, m.at.pc, m.at.instruction.to_string())).collect::<Vec<_>>()
        );
    }
    m.build_baseline(&Default::default(), &cache)?;
    Ok(())
}
