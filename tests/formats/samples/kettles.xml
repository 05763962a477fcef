<?xml version="1.0" encoding="utf-8"?>
<!DOCTYPE nta PUBLIC '-//Uppaal Team//DTD Flat System 1.1//EN' 'http://example.invalid/flat-1_2.dtd'>
<nta>
	<declaration>// Two kettles share one socket.
const int BOIL = 3;
typedef int[0,1] kettle_t;
chan plug[kettle_t], unplug;</declaration>
	<template>
		<name>Kettle</name>
		<parameter>const kettle_t id</parameter>
		<declaration>clock x;</declaration>
		<location id="id0" x="0" y="0"><name>cold</name></location>
		<location id="id1" x="150" y="0">
			<name>heating</name>
			<label kind="invariant">x &lt;= BOIL</label>
			<label kind="comments">It draws power here.</label>
		</location>
		<init ref="id0"/>
		<transition>
			<source ref="id0"/><target ref="id1"/>
			<label kind="synchronisation">plug[id]!</label>
			<label kind="assignment">x = 0</label>
		</transition>
		<transition>
			<source ref="id1"/><target ref="id0"/>
			<label kind="guard">x &gt;= BOIL // Not before.
&amp;&amp; true</label>
			<label kind="synchronisation">unplug!</label>
			<nail x="75" y="60"/>
		</transition>
	</template>
	<template>
		<name>Socket</name>
		<declaration>kettle_t last;</declaration>
		<location id="id2" x="0" y="0"><name>free</name></location>
		<location id="id3" x="150" y="0"><committed/></location>
		<location id="id4" x="150" y="100"><name>taken</name></location>
		<init ref="id2"/>
		<transition>
			<source ref="id2"/><target ref="id3"/>
			<label kind="select">k : kettle_t</label>
			<label kind="synchronisation">plug[k]?</label>
			<label kind="assignment">last = k</label>
		</transition>
		<transition><source ref="id3"/><target ref="id4"/></transition>
		<transition><source ref="id4"/><target ref="id2"/><label kind="synchronisation">unplug?</label></transition>
	</template>
	<system>system Kettle, Socket;</system>
	<queries>
		<query><formula></formula><comment>A heading</comment></query>
		<query><formula>A[] (sum (i : kettle_t) Kettle(i).heating) &lt;= 1</formula></query>
		<query><formula>Pr[&lt;=10] (&lt;&gt; Socket.taken)</formula></query>
		<query><formula>Kettle(0).heating --&gt; Socket.free</formula></query>
		<query><formula>A&lt;&gt; Socket.taken</formula></query>
		<query><formula>A[] not deadlock</formula></query>
	</queries>
</nta>
